import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.model.inputs import Stream, Tap

counts = st.integers(1, 9)


@given(counts, counts, counts, counts)
def test_cells_are_means_that_cover_the_map_evenly(columns, rows, height, width):
    averaging = Tap("layer3", columns, rows).averaging(height, width)
    assert np.allclose(averaging.sum(axis=1), 1)
    assert np.allclose(averaging.sum(axis=0), columns * rows / (height * width))


def test_features_are_roots_of_block_means_row_by_row():
    maps = np.random.default_rng(0).random((2, 4, 6, 5))
    tap = Tap("layer3", 3, 2)
    blocks = maps.reshape(2, 2, 2, 3, 2, 5).mean(axis=(2, 4))
    assert np.allclose(tap.pool(maps, tap.averaging(4, 6)), blocks.reshape(2, -1) ** 0.5, atol=1e-3)


def test_a_stream_ends_at_its_last_tap():
    stream = Stream("colour", 96, 96, (Tap("layer3"), Tap("layer1")), first_adapted="layer2")
    assert (stream.shared, stream.adapted) == (("stem", "layer1"), ("layer2", "layer3"))
