import json
import subprocess
import sys
from contextlib import closing

import cv2
import numpy as np
import pytest
import typer

from smtl_perception import Perception, SmtlError
from smtl_perception.benchmark.charts import as_svg
from smtl_perception.benchmark.saved import as_json
from smtl_perception.benchmark.speed import packs as speed_packs
from smtl_perception.benchmark.speed.engines import ENGINES, LAYOUTS
from smtl_perception.benchmark.speed.exports import export
from smtl_perception.benchmark.speed.frame_timer import OWN, SHARED, STAGES
from smtl_perception.benchmark.speed.frames import real_captures
from smtl_perception.benchmark.speed.packs import SpeedCase, trained_cases, training_time_of, untrained_peer
from smtl_perception.benchmark.speed.peer import Peer
from smtl_perception.benchmark.speed.report import plot, tables
from smtl_perception.benchmark.speed.runner import Comparison, SpeedPlan, SpeedResults, run_plan, score
from smtl_perception.benchmark.speed.summary import summarise
from smtl_perception.benchmark.speed.timing import SideTiming
from smtl_perception.model.pack import Pack
from smtl_perception.progress import silently
from smtl_perception.scoring.evaluation import evaluate
from tools import speed_targets

TRUTH = {
    "K": [525, 0, 319.5, 0, 525, 239.5, 0, 0, 1],
    "objects": [{"box": [100 * i, 150, 100 * i + 120, 330]} for i in range(5)],
}


@pytest.fixture(scope="module")
def tabletop(table_view, tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("tabletop"), table_view[0]
    cv2.imwrite(str(folder / "a.jpg"), cv2.resize(frame.rgb, (640, 480)))
    cv2.imwrite(str(folder / "a_depth.png"), cv2.resize(1000 * frame.depth_m, (640, 480)).astype(np.uint16))
    (folder / "a.json").write_text(json.dumps(TRUTH), encoding="utf-8-sig")
    return folder


@pytest.fixture(scope="module")
def case(packs, tmp_path_factory):
    """The demo's rotations, on colour alone and at 32 px for the peer."""
    ours, peer = packs / "rotation.safetensors", tmp_path_factory.mktemp("peer") / "rotation.safetensors"
    peer.write_bytes(untrained_peer(Pack.read(ours), "rgb", 32).to_bytes())
    return SpeedCase("rotation", "rotation", "rgb", ours, peer)


@pytest.fixture(scope="module")
def exported(case, backbone, tabletop, tmp_path_factory):
    engines = [name for name, engine in ENGINES.items() if not engine.missing]
    folder = tmp_path_factory.mktemp("export")
    return export(case, engines, backbone, real_captures(tabletop), folder, folder / "cache")


@pytest.mark.parametrize("engine", ENGINES)
def test_a_peer_answers_as_its_pack_does(engine, case, exported, tabletop):
    if ENGINES[engine].missing:
        pytest.skip("needs the extra `speed`")
    rgb, depth_mm, intrinsics, boxes = real_captures(tabletop)[0]

    def rotations(side):
        with closing(side):
            found = side.process(rgb, depth_mm, None, intrinsics, boxes).tasks["rotation"].objects
        return np.array([x.quaternion_xyzw for x in found])

    exact = rotations(Perception.load(case.peer, precision="fp32"))
    for layout in LAYOUTS[1:3]:
        similarity = (rotations(Peer({"rotation": exported}, engine, layout, 5)) * exact).sum(axis=1)
        assert abs(similarity).min() > (0.9 if engine == "openvino" else 0.99999)
    assert sys.modules.get("openvino_telemetry") is None


def test_a_peer_is_scored_as_evaluate_scores_its_pack_and_only_once(case, exported, subset, tmp_path):
    data, titles = subset("objects", slice(4), drop=["split"]), []

    def scores():
        return score(case, data, exported, ["onnxruntime"], tmp_path, lambda t, x, _: titles.append(t) or x)

    found, expected = scores()["onnxruntime"], evaluate(case.peer, data, precision="fp32")
    for key in ("samples", "accuracy", "label_accuracy", "calibration_error"):
        assert found[key] == pytest.approx(expected[key], abs=1e-4)
    assert scores()["onnxruntime"] == found
    assert titles.count("rotation, onnxruntime") == 1


def test_each_side_is_timed_in_its_own_process(case, tabletop, tmp_path):
    plan = SpeedPlan([case], real_captures(tabletop), ["onnxruntime"], 1, True, tmp_path, tmp_path, (1,))
    summary = json.loads(as_json(summarise(plan, run_plan(plan, silently))))
    ours, peer = summary["default"][0]["sides"].values()
    assert (ours["frames"], peer["frames"], peer["stages_ms"][SHARED]) == (1, 1, 0)
    assert min(ours["memory_mb"], ours["stages_ms"][SHARED], peer["stages_ms"][OWN]) > 0
    assert peer["layouts_tried_ms"][peer["layout"]] == min(peer["layouts_tried_ms"].values())
    assert "rendered" in " ".join(summary["notes"])
    assert [x.figure for x in speed_targets.targets(summary) if x.measured] == ["Largest Par"]


def test_targets_follow_from_the_measurements(case, tmp_path, capsys):
    def comparison(boxes, **sides_ms):
        stages_ms = dict.fromkeys(STAGES, 1.0)
        return Comparison(
            [],
            boxes,
            {name: SideTiming(9, x, 2 * x, x, 99, stages_ms, 1.5) for name, x in sides_ms.items()},
            {},
        )

    default = [
        comparison(1, smtl=10, openvino=22, pytorch=110),
        comparison(5, smtl=20, openvino=44, pytorch=240),
    ]
    paper = [comparison(1, smtl=6, openvino=5), comparison(5, smtl=30, openvino=20)]
    scores = {
        side: {"accuracy": x} for side, x in {"smtl": 0.9, "openvino": 0.9, "onnxruntime": 0.92}.items()
    }
    plan = SpeedPlan([case._replace(test=tmp_path)], [], [], 1, True, tmp_path, tmp_path)
    summary = summarise(plan, SpeedResults(default, paper, {"rotation": scores}))
    found = [(round(x.measured, 2), x.met) for x in speed_targets.targets(summary) if x.measured]
    assert found[:6] == [(2.2, True), (2.2, False), (11, False), (12, True), (1.2, True), (1.5, False)]
    assert found[-1] == (2, False)
    assert "kept 1.5 core(s) busy" in " ".join(summary["notes"])
    assert "92.0%" in tables(summary)
    assert b"44.0 (2.2x)" in as_svg(plot(summary))
    assert "targets" not in summary
    assert "Target" not in tables(summary)
    (tmp_path / "speed.json").write_bytes(as_json(summary))
    with pytest.raises(typer.Exit) as stopped:
        speed_targets.main(tmp_path / "speed.json")
    assert (stopped.value.exit_code, capsys.readouterr().out.count("missed")) == (1, 4)


def test_a_missing_pack_is_trained_once_and_a_wrong_one_is_refused(case, tmp_path, monkeypatch):
    # Fine-tuning at 224 px is too slow for a test.
    monkeypatch.setattr(speed_packs, "train", lambda *_: Pack.read(case.peer))
    monkeypatch.setattr(speed_packs, "TASKS", {"turns": ("rotation", "rgb", ".", ".")})
    (made,) = trained_cases(tmp_path, tmp_path, 1, silently)
    assert training_time_of(made.peer).wall_s > 0
    made.ours.write_bytes(case.ours.read_bytes())
    assert training_time_of(made.ours) is None
    with pytest.raises(
        SmtlError, match=r"default/turns.* rgbd, fast, lora; the benchmark needs rotation, rgb"
    ):
        trained_cases(tmp_path, tmp_path, 1, silently)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "a.json"), ('{"objects": []}', "a.json.*missing required field `K`"), (None, "no 640x480")],
)
def test_bad_frames_are_named(tmp_path, text, cause):
    if text:
        (tmp_path / "a.json").write_text(text)
    with pytest.raises(SmtlError, match=cause):
        real_captures(tmp_path)


def test_a_missing_peer_and_a_missing_data_set_are_named(smtl_without, tabletop, tmp_path):
    (tmp_path / "tabletop").symlink_to(tabletop)
    command = [*smtl_without("openvino"), "benchmark", "speed", "--data", tmp_path, "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "OpenVINO int8 is not run. It needs `pip install openvino" in done.stderr
    assert f"{tmp_path / 'hots'}: there is no such data set" in done.stderr
