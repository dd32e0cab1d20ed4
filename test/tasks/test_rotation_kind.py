import numpy as np
import pytest
from msgspec.structs import replace

from smtl_perception.camera.frame import Frame
from smtl_perception.detection import Detection, Findings
from smtl_perception.model.pack import Pack
from smtl_perception.tasks.base import Observation
from smtl_perception.tasks.rotation.kind import ROTATION
from smtl_perception.training.heads.calibration import fit_hits

QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
QUARTER_TURN_XYZW = np.array([0, 0, 0.5**0.5, 0.5**0.5])


@pytest.fixture
def answer(packs):
    """Answer with a head whose label has some odds, and whose rotation is shrunk as a torn one is."""
    header = Pack.read(packs / "rotation.safetensors").header
    length = header.input.length

    def decide(head, scale, odds=99, **calibration):
        tensors = {"head.weight": np.zeros((length, 2)), "head.bias": np.log([odds, 1])}
        if head == "matrix":
            tensors["rotation.weight"] = np.zeros((2, length, 9))
            tensors["rotation.bias"] = np.tile(scale * QUARTER_TURN.ravel(), (2, 1))
            curve = {"hit_bias": 5, "hit_slope": -6}
        else:
            tensors["quaternion.weight"] = np.zeros((length, 4))
            tensors["quaternion.bias"] = scale * QUARTER_TURN_XYZW
            curve = {"hit_bias": -5, "hit_slope": 10}
        calibration = {"abstain_below": 0.5} | curve | calibration
        rule = ROTATION.rule(
            ROTATION.head.load(Pack(replace(header, labels=("cup", "jug"), calibration=calibration), tensors))
        )
        observation = Observation(
            Frame.of(np.zeros((8, 8, 3), np.uint8)), Findings("given", [Detection((0, 0, 8, 8))]), [None]
        )
        return rule.decide(np.zeros((1, length)), observation).objects[0]

    return decide


@pytest.mark.parametrize("head", ["matrix", "quaternion"])
def test_a_doubtful_rotation_abstains_and_keeps_its_best_guess(answer, head):
    sure, torn = answer(head, 1.0), answer(head, 0.3)
    assert (sure.status, torn.status) == ("known", "abstain")
    assert torn.rotation_confidence < 0.5 < sure.rotation_confidence
    assert (torn.label, torn.confidence) == ("cup", pytest.approx(0.99))
    assert np.allclose(torn.quaternion_xyzw, QUARTER_TURN_XYZW)
    assert answer(head, 0.3, abstain_below=0.05).status == "known"


def test_the_doubts_about_label_and_rotation_add_up(answer):
    found = answer("quaternion", 0.55, odds=2)
    assert found.confidence > 0.5
    assert (found.status, answer("quaternion", 0.55).status) == ("abstain", "known")


@pytest.mark.parametrize(("hit", "status"), [(True, "known"), (False, "abstain")])
def test_a_paper_pack_that_met_only_hits_or_only_misses_goes_by_that(answer, hit, status):
    curve = fit_hits(np.random.default_rng(0).uniform(0.8, 1.2, 50), np.full(50, hit))
    for length in (0.3, 1.0, 2.0):
        found = answer("quaternion", length, **curve)
        assert found.status == status
        assert 0 < found.rotation_confidence < 1
