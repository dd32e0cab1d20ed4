import numpy as np
import pytest
from numpy.random import default_rng
from scipy.spatial.transform import Rotation

from smtl_perception import Perception
from tools.corners import CAMERA, POSITIONS, Condition, measure, render_trials, report


@pytest.fixture(scope="module")
def trials():
    return list(render_trials(12, seed=2))


def test_every_corner_shows_the_centred_view_along_a_slanted_ray(trials):
    corners = set()
    for trial in trials:
        centre, corner, level = (trial[position][1] for position in POSITIONS)
        assert np.allclose(centre.position_m[:2], 0, atol=1e-3)
        assert np.allclose(corner.position_m, level.position_m, atol=1e-3)
        pixel = CAMERA.project(np.array([corner.position_m]))[0] / (CAMERA.cx_px, CAMERA.cy_px) - 1
        assert np.abs(pixel).min() > 0.5
        corners.add(tuple(np.sign(pixel)))
        slant = Rotation.align_vectors([corner.position_m], [centre.position_m])[0]
        straightened = slant.inv() * Rotation.from_quat(corner.quaternion_xyzw)
        assert (straightened * Rotation.from_quat(centre.quaternion_xyzw).inv()).magnitude() < 1e-3
    assert len(corners) == 4


@pytest.fixture(scope="module")
def outcomes(packs, trials):
    return measure(Perception.load(packs / "rotation.safetensors", threads=1), trials, default_rng(0))


@pytest.mark.parametrize(
    "boxes",
    ["detector", pytest.param("depth", marks=pytest.mark.xfail(reason="Some boxes hold part of an object."))],
)
def test_rotations_hold_near_the_corners_but_only_with_the_intrinsics(outcomes, boxes):
    for condition, own in (item for item in outcomes.items() if item[0].boxes == boxes):
        hits = [outcome.hit for outcome in own if outcome.answer]
        assert len(hits) >= (12 if condition.boxes == "detector" else 6), condition
        if condition.corrected or condition.position == "centre":
            assert hits.count(False) <= 2, condition
        else:
            assert hits.count(True) <= 3, condition
    centred = outcomes[Condition("detector", corrected=True, position="centre")]
    assert f"| detector | centre | 100.0% | {np.mean([x.hit for x in centred]):.1%} |" in report(outcomes)
