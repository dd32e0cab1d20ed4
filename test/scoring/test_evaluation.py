from pathlib import Path

import pytest
from scipy.spatial.transform import Rotation

from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.symmetries import with_symmetries
from smtl_perception.scoring.evaluation import evaluate, scorer_for
from smtl_perception.tasks import KINDS
from smtl_perception.tasks.answers import ObjectAnswer
from smtl_perception.training.job import train
from smtl_perception.training.options import Options

TILTED = Rotation.from_euler("xy", [50, 20], degrees=True)


def answer(label, axis="z", angle_deg=0):
    turned = TILTED * Rotation.from_euler(axis, angle_deg, degrees=True)
    return ObjectAnswer((0, 0, 1, 1), "known", label, 1.0, None, tuple(turned.as_quat()), 1.0)


def score(kind, labels, answers, symmetry=()):
    samples = [Sample(Path("x.png"), label, quaternion_xyzw=tuple(TILTED.as_quat())) for label in labels]
    return scorer_for(KINDS[kind])(with_symmetries(samples, symmetry), answers, labels)


def test_a_rare_label_counts_as_much_as_a_common_one_in_the_mean_per_class():
    report = score("objects", ["mug"] * 3 + ["can"], [answer("mug")] * 4)
    assert (report["accuracy"], report["mean_class_accuracy"]) == (0.75, 0.5)


def test_each_share_needs_the_right_label_and_a_small_enough_angle():
    answers = [answer("mug", "x", angle) for angle in (3, 8, 15, 40)] + [answer("can")]
    report = score("rotation", ["mug"] * 5, answers)
    assert [report[f"accuracy_{limit}deg"] for limit in (5, 10, 20)] == [0.2, 0.4, 0.6]
    assert report["accuracy"] == report["paper_accuracy"] == 0.6
    assert report["median_error_deg"] == pytest.approx(11.5)


def test_a_symmetry_forgives_its_own_turns_except_in_the_papers_metric():
    answers = [
        answer("bowl", "z", 77),
        answer("box", "z", 178),
        answer("box", "z", 90),
        answer("bowl", "x", 30),
    ]
    report = score("rotation", [x.label for x in answers], answers, ["bowl=z", "box=z2"])
    assert (report["accuracy"], report["accuracy_5deg"], report["paper_accuracy"]) == (0.5, 0.5, 0)
    assert report["median_error_deg"] == pytest.approx(16)
    assert report["symmetric_labels"] == ["bowl", "box"]


def test_evaluate_takes_symmetries(subset, tmp_path):
    data, pack = subset("objects", slice(90), drop=["split", "group"]), tmp_path / "turns.safetensors"
    pack.write_bytes(train("rotation", data, Options(method="head", input="rgb", size=32)).to_bytes())
    plain, forgiving = evaluate(pack, data), evaluate(pack, data, symmetry=["duck=z"])
    assert forgiving["paper_accuracy"] == plain["accuracy"] <= forgiving["accuracy"]
    assert (plain["symmetric_labels"], forgiving["symmetric_labels"]) == ([], ["duck"])
