import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from smtl_perception.arrays import matmul

sides = st.integers(0, 300)


@given(sides, st.integers(1, 300), sides, st.sampled_from([((), ()), ((2,), ()), ((), (3,)), ((2,), (2,))]))
def test_matmul_is_the_product_whatever_threads_blas_has(rows, inner, columns, stacks):
    rng = np.random.default_rng(0)
    left = rng.random((*stacks[0], rows, inner), np.float32)
    right = rng.random((*stacks[1], inner, columns), np.float32)
    product = matmul(left, right)
    np.testing.assert_allclose(product, left @ right, rtol=1e-5)
    with threadpool_limits(2):
        assert (matmul(left, right) == product).all()
