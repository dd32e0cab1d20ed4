from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.splits import FOLDS, assign_folds, part_of

rows = st.lists(st.tuples(st.integers(0, 30), st.sampled_from("abc")), min_size=1, max_size=60)


@given(rows, st.booleans(), st.integers(0, 9))
def test_no_group_or_image_is_split_and_no_label_is_held_out_whole(rows, grouped, seed):
    samples = [Sample(Path(f"{n}.png"), label, group=f"g{n // 4}" if grouped else None) for n, label in rows]
    folds = assign_folds(samples, seed)
    for fold in range(FOLDS):
        held = [sample for sample, own in zip(samples, folds, strict=True) if own == fold]
        rest = [sample for sample, own in zip(samples, folds, strict=True) if own != fold]
        assert not {s.group or s.image for s in held} & {s.group or s.image for s in rest}
        assert {s.label for s in rest} == {s.label for s in samples}


def test_without_groups_each_label_is_cut_evenly_in_contiguous_blocks():
    samples = [Sample(Path(f"{n}.png"), "ab"[n // 120]) for n in range(240)]
    blocks = assign_folds(samples, 0).reshape(2, 12, 10)
    assert (blocks == blocks[..., :1]).all()
    assert all(np.bincount(label.ravel()).tolist() == [20] * FOLDS for label in blocks)


def test_data_with_no_split_is_used_whole():
    samples = [Sample(Path("a.png"), "a")]
    assert [part_of(samples, part) for part in ("train", "test", "validation")] == [samples, samples, []]
