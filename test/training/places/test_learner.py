from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest

from smtl_perception import Perception
from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.model.pack import Pack
from smtl_perception.scoring.evaluation import run_trial
from smtl_perception.training import job
from smtl_perception.training.options import Options
from smtl_perception.training.places import learner as place


def trained(data, folder, **options):
    path = folder / "rooms.safetensors"
    path.write_bytes(job.train("place", data, Options(input="rgb", **options)).to_bytes())
    return path


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_frame_abstains_and_the_room_returns_with_the_view(packs, flat, level):
    perception = Perception.load([packs / "place.safetensors", packs / "scene.safetensors"])
    sample = read_dataset(flat / "evening")[0]
    frame = sample.load()
    covered = replace(frame, rgb=np.full_like(frame.rgb, level))
    before, blank, after = (
        perception.process_frame(replace(each, stamp=step / 5)).tasks
        for step, each in enumerate([frame, covered, frame])
    )
    assert [answer.status for answer in (blank["place"], blank["place"].single, blank["scene"])] == [
        "abstain"
    ] * 3
    assert {(x["place"].status, x["place"].label) for x in (before, after)} == {("known", sample.label)}


def test_one_taught_room_is_told_from_the_others(subset, flat, tmp_path):
    data = subset("places", slice(None, None, 2))
    room, *others = sorted({sample.label for sample in read_dataset(data)})
    trial = run_trial(trained(data, tmp_path, exclude=tuple(others)), read_dataset(flat / "evening")[::2])
    for wanted, inside in ("known", True), ("unknown", False):
        pairs = zip(trial.samples, trial.answers, strict=True)
        assert np.mean([a.single.status == wanted for s, a in pairs if (s.label == room) == inside]) > 0.6


def test_rooms_taught_from_stills_that_do_not_overlap_are_known_again(flat, tmp_path):
    for index, sample in enumerate(read_dataset(flat / "places")[::2]):
        (room := tmp_path / "stills" / f"room{index % 4}").mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(room / f"{index}.png"), sample.load().rgb[..., ::-1])
    trial = run_trial(trained(tmp_path / "stills", tmp_path), read_dataset(tmp_path / "stills"))
    right = [
        a.single.status == "known" and a.single.label == s.label
        for s, a in zip(trial.samples, trial.answers, strict=True)
    ]
    assert np.mean(right) > 0.9


def test_a_long_drive_is_thinned_and_a_grey_camera_still_knows_the_rooms(flat, tmp_path, monkeypatch):
    monkeypatch.setattr(place.PlaceLearner, "most_samples", 60)
    # No frame is then dropped for being like the last, so the memory holds all that were taught.
    monkeypatch.setattr(place, "_SAME_VIEW", np.inf)
    path = trained(flat / "places", tmp_path)
    pack, perception = Pack.read(path), Perception.load(path)
    driven = Counter(sample.label for sample in read_dataset(flat / "places"))
    kept = Counter(pack.header.labels[room] for room in pack.tensors["memory.rooms"])
    assert pack.header.training.samples == driven.total() > kept.total() == 60
    assert all(kept[room] >= min(frames, 60 // len(driven)) for room, frames in driven.items())
    samples = [sample for sample in read_dataset(flat / "evening")[::4] if sample.label != "GuestRoom"]
    right = []
    for sample in samples:
        grey = cv2.equalizeHist(cv2.cvtColor(sample.load().rgb, cv2.COLOR_RGB2GRAY))
        right.append(perception.process(np.dstack([grey] * 3)).tasks["rooms"].label == sample.label)
    assert np.mean(right) > 0.7


def test_night_is_not_taken_for_an_untaught_place(real_data, tmp_path):
    walks = real_data / "gardens_point"
    pack = trained(walks / "day_left", tmp_path, exclude=("Terrace", "TimberArcade", "PalmPath"))
    report = run_trial(pack, read_dataset(walks / "night_right")).report()
    assert report["score_single"] >= 0.68 * report["samples"]
    assert report["score_sequence"] >= 0.78 * report["samples"]


def test_two_rooms_that_are_unlike_each_other_do_not_claim_all_the_others(real_data, tmp_path):
    walks, taught = real_data / "gardens_point", {"Cafe", "Footbridge"}
    samples = read_dataset(walks / "day_right")[::4]
    others = tuple({sample.label for sample in samples} - taught)
    pairs = zip(
        samples,
        run_trial(trained(walks / "day_left", tmp_path, exclude=others), samples).answers,
        strict=True,
    )
    right = [a.single.label == (s.label if s.label in taught else "Unknown") for s, a in pairs]
    assert np.mean(right) > 0.8
