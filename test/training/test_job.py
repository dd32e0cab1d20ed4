import re
import subprocess
from itertools import product

import numpy as np
import pytest
import torch

from smtl_perception import Perception, SmtlError
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.scoring.evaluation import evaluate, run_trial
from smtl_perception.training.adapters import devices
from smtl_perception.training.job import train
from smtl_perception.training.options import Options

FOLDERS = {"objects": "objects", "rotation": "objects", "scene": "scenes", "place": "places"}
SMALL = {"size": 64, "epochs": 1}


def saved(pack, folder):
    (folder / "task.safetensors").write_bytes(pack.to_bytes())
    return folder / "task.safetensors"


def edit(data, old, new):
    (data / "labels.csv").write_text((data / "labels.csv").read_text().replace(old, new))


# An adapter's run ends by fitting a head, so `head` alone needs only to meet each kind and each input once.
@pytest.mark.parametrize(
    ("kind", "input_name", "method"),
    [
        *product(FOLDERS, ["rgb", "depth", "rgbd"], ["lora"]),
        *zip(FOLDERS, ["depth", "rgbd", "rgb", "rgbd"], ["head"] * 4, strict=True),
    ],
)
def test_every_kind_learns_from_every_input(subset, tmp_path, kind, input_name, method):
    data = subset(FOLDERS[kind], drop=["split", "group"])
    header, *rows = (data / "labels.csv").read_text().splitlines()
    rows = [x for x in rows if not re.search(",(mug|teapot|watering_can),", x)][:72]
    parts = [f"{row},{'test' if index % 4 == 1 else 'train'}" for index, row in enumerate(rows)]
    (data / "labels.csv").write_text("\n".join([f"{header},split", *parts]))
    pack = train(kind, data, Options(method, input_name, **SMALL))
    report = evaluate(saved(pack, tmp_path), data)
    assert (report["samples"], report["trained_on"]) == (18, 0)
    if (kind, input_name) == ("place", "depth"):
        # At this size, depth alone knows the rendered rooms again only from the taught views.
        report = run_trial(tmp_path / "task.safetensors", read_dataset(data)[::4]).report()
    # There are three or four labels.
    assert report["accuracy"] > {"objects": 0.9, "place": 0.75}.get(kind, 0.6)
    assert (pack.header.input.name, pack.par > 0) == (input_name, method == "lora")
    assert pack.par <= 0.032
    assert all(x.any() for name, x in pack.tensors.items() if name.endswith(".up"))


@pytest.mark.parametrize(("kind", "least"), [("objects", 0.95), ("rotation", 0.6)])
def test_a_pack_generalises_to_the_test_part_in_int8_as_in_fp32(flat, tmp_path, kind, least):
    pack = saved(train(kind, flat / "objects", Options(input="rgb", size=64, epochs=3)), tmp_path)
    int8, fp32 = (evaluate(pack, flat / "objects", precision=precision) for precision in ("int8", "fp32"))
    assert (int8["trained_on"], int8["precision"], fp32["precision"]) == (0, "int8", "fp32")
    assert int8["accuracy"] >= least
    assert round(int8["samples"] * (fp32["accuracy"] - int8["accuracy"])) <= 2


def test_the_seed_decides_every_byte(subset):
    data = subset("objects", slice(60))
    first, again, other = (
        train("objects", data, Options(seed=seed, size=32, epochs=1)).to_bytes() for seed in (3, 3, 4)
    )
    assert first == again != other


@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
def test_mixed_precision_trains_as_well(subset, monkeypatch, half):
    monkeypatch.setattr(devices, "compute_type", lambda device: half)
    pack = train("objects", subset("objects", slice(60)), Options(input="rgb", size=32, epochs=1))
    assert pack.header.training.validation_accuracy > 0.6
    assert {x.dtype for x in pack.adapter(pack.header.input.streams[0]).values()} == {np.dtype(np.float32)}


def test_an_excluded_room_is_scored_as_unknown(flat, tmp_path):
    pack = train("place", flat / "places", Options(exclude=("Study",), validation=flat / "evening"))
    report = evaluate(saved(pack, tmp_path), flat / "evening")
    assert report["untaught_labels"] == ["GuestRoom", "Study"]
    assert min(report["score_single"], report["score_sequence"]) > 0.6 * report["samples"]
    assert pack.header.training.validation_samples == report["samples"]


def test_a_colour_task_takes_the_whole_image_unless_its_stream_had_depth(subset, table_view, tmp_path):
    pack = train("objects", subset("objects", slice(40), drop=["depth"]), Options("head", size=64))
    perception, (frame, _) = Perception.load(saved(pack, tmp_path)), table_view
    assert [found.box for found in perception.process(frame.rgb, stamp=0).tasks["task"].objects] == [
        (0, 0, 320, 240)
    ]
    assert len(perception.process(frame.rgb, frame.depth_m, stamp=1).tasks["task"].objects) > 1
    assert perception.process(frame.rgb, stamp=2).tasks["task"].status == "no_data"


@pytest.mark.parametrize(("method", "recipe"), [("head", "fast"), ("lora", "fast"), ("head", "paper")])
def test_one_part_is_a_rotation_task(subset, tmp_path, caplog, method, recipe):
    table = subset("objects") / "labels.csv"
    table.write_text("\n".join(x for x in table.read_text().splitlines() if re.search(",(label|duck),", x)))
    options = Options(method, "rgb", recipe, validation=table, **SMALL)
    report = evaluate(saved(train("rotation", table, options), tmp_path), table)
    assert "every box will be called 'duck'" in caplog.text
    assert report["label_accuracy"] == 1
    # One epoch is too little for the paper's recipe to learn a rotation.
    assert recipe == "paper" or report["accuracy"] > 0.6


def test_two_samples_a_label_give_a_modest_task(flat, tmp_path, caplog):
    for sample in (drive := read_dataset(flat / "places"))[:2] + drive[-2:]:
        (tmp_path / "data" / sample.label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / sample.label / sample.image.name).symlink_to(sample.image)
    for kind in ("scene", "place"):
        pack = saved(train(kind, tmp_path / "data", Options(**SMALL)), tmp_path)
        answer = Perception.load(pack).process_frame(drive[0].load()).tasks["task"]
        assert answer.label == drive[0].label
    assert caplog.text.count(f"Add more of: {drive[0].label}, {drive[-1].label}.") == 1


def test_a_label_with_two_samples_holds_its_own_beside_a_common_one(flat, tmp_path):
    drive = read_dataset(flat / "places")
    rare, common = ([s for s in drive if s.label == label] for label in ("Bedroom", "Kitchen"))
    for sample in (rare[0], rare[-1], *common):
        (tmp_path / "data" / sample.label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / sample.label / sample.image.name).symlink_to(sample.image)
    pack = saved(train("scene", tmp_path / "data", Options("head", size=64)), tmp_path)
    assert evaluate(pack, tmp_path / "data")["mean_class_accuracy"] > 0.9


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("grasp", {}, "no kind of task 'grasp'"),
        ("scene", {"method": "magic"}, "no method 'magic'"),
        ("scene", {"recipe": "slow"}, "no recipe 'slow'"),
        ("scene", {"input": "lidar"}, "no input 'lidar'"),
        ("scene", {"input": "rgbd"}, "has no depth image"),
        ("scene", {"size": 8}, "--size is 8"),
        ("scene", {"device": "abacus"}, "cannot use the device"),
        ("scene", {"exclude": ("Attic",)}, "no label 'Attic'"),
        ("scene", {"exclude": ("Kitchen", "Study", "Bedroom")}, "needs 2 to"),
        ("rotation", {}, "has no rotation"),
    ],
)
def test_a_bad_request_names_its_cause(subset, kind, options, cause):
    with pytest.raises(SmtlError, match=cause):
        train(kind, subset("places", drop=["depth"]), Options(**options))


@pytest.mark.parametrize(("label", "cause"), [("unknown", "reserved"), ("kitchen.", "differ only in case")])
def test_labels_that_would_mislead_are_refused(subset, label, cause):
    data = subset("places")
    edit(data, ",Study,", f",{label},")
    with pytest.raises(SmtlError, match=cause):
        train("place", data, Options())


def test_without_torch_a_head_trains_and_an_adapter_says_what_to_install(smtl_without, subset, tmp_path):
    command = [*smtl_without("torch"), "train", "objects", subset("objects", slice(40)), "--size", "32"]
    command += ["--out", tmp_path / "task.safetensors"]
    assert "pip install torch" in subprocess.run(command, capture_output=True, text=True, check=False).stderr
    subprocess.run([*command, "--method", "FE"], check=True)
    assert Perception.load(tmp_path / "task.safetensors").tasks["task"].header.method == "head"
