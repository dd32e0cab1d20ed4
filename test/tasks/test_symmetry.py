import contextlib
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from smtl_perception import SmtlError
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.symmetries import with_symmetries
from smtl_perception.tasks.rotation.symmetry import Symmetry


def nearest_deg(matrices, matrix):
    return np.degrees(Rotation.from_matrix(matrices @ matrix.T).magnitude().min())


@pytest.mark.parametrize(
    ("text", "count"),
    [("z2", 2), (" X2 , y2", 4), ("z2,z3", 6), ("z6,x2", 12), ("x4,y4", 24), ("z,z4", 360), ("z,x2", 720)],
)
def test_the_turns_are_a_group_that_starts_with_the_identity(text, count):
    turns = Symmetry.parse(text).rotations()
    assert turns.shape == (count, 3, 3)
    assert np.allclose(turns[0], np.eye(3))
    for a, b in np.random.default_rng(0).integers(count, size=(10, 2)):
        assert nearest_deg(turns, turns[a] @ turns[b]) < 1e-3


def test_any_turn_about_an_axis_is_within_half_a_degree():
    turn = Rotation.from_euler("y", 33.5, degrees=True).as_matrix()
    assert nearest_deg(Symmetry.parse("y").rotations(), turn) < 0.501


@pytest.mark.parametrize("text", ["", "w", "z0", "z1", "z2,", "z100", "x,y", "z,x4", "x3,y3"])
def test_what_is_no_symmetry_is_refused(text):
    with pytest.raises(SmtlError, match=repr(text)):
        Symmetry.parse(text)


@given(st.text("xyz0246, -", max_size=5))
def test_any_text_is_refused_or_gives_a_value(text):
    with contextlib.suppress(SmtlError):
        symmetry = Symmetry.parse(text)
        assert {pickle.loads(pickle.dumps(symmetry))} == {Symmetry.parse(text)}


def test_a_bop_entry_combines_its_turns_and_axes():
    flip = np.diag([1, -1, -1, 1]).ravel().tolist()
    entry = {"symmetries_discrete": [flip], "symmetries_continuous": [{"axis": [0, 0, 2], "offset": [0] * 3}]}
    assert np.allclose(Symmetry.of_bop(entry).rotations(), Symmetry.parse("z,x2").rotations())
    assert Symmetry.of_bop({"diameter": 1}) is None


@pytest.mark.parametrize("turns", [[[1, 2]], [[0] * 16], "z"])
def test_a_bad_bop_entry_is_refused(turns):
    with pytest.raises(SmtlError, match="A symmetry is"):
        Symmetry.of_bop({"symmetries_discrete": turns})


def test_the_option_overrides_and_removes():
    half = Symmetry.parse("z2")
    samples = [Sample(Path("a.png"), label, symmetry=half) for label in ("a=b", "cup", "glue")]
    changed = with_symmetries(samples, ["a=b=z", "cup = None"])
    assert [sample.symmetry for sample in changed] == [Symmetry.parse("z"), None, half]
    for specs, cause in (["mug=z"], "no label 'mug'"), (["z"], "LABEL=SPEC"), (["cup=z", "cup=x"], "twice"):
        with pytest.raises(SmtlError, match=cause):
            with_symmetries(samples, specs)
