import json
import re
import shutil
import tarfile
from html import unescape

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from smtl_perception import Perception, SmtlError, evaluate
from smtl_perception.benchmark.robotvision.figures import timeline
from smtl_perception.benchmark.robotvision.leaderboard import LEADERBOARD
from smtl_perception.cli.app import app

ODD = "<b>$\\x$ & 厨房"
ROOMS = ("Corridor", "Kitchen", ODD, "Lab", "Attic")
FRAMES_A_ROOM = 4


def write_drive(folder, rooms, seed, *, labelled=True):
    """Each room is a pattern of its own, seen from a slightly different place in each frame."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(seed)
    for number, room in enumerate(np.repeat(rooms, FRAMES_A_ROOM), 1):
        index = ROOMS.index(room)
        own = np.random.default_rng(index)
        picture = np.full((130, 170, 3), own.integers(40, 220, 3), np.uint8)
        for x, y, *colour in own.integers(0, [170, 130, 256, 256, 256], (30, 5)).tolist():
            cv2.drawMarker(picture, (x, y), colour, index, 12 + 8 * index, 2)
        x, y = rng.integers(0, 10, 2)
        name = f"{number}_Left_{room}.jpeg" if labelled else f"{number}_Left.jpeg"
        (folder / name).write_bytes(cv2.imencode(".jpg", picture[y : y + 120, x : x + 160])[1].tobytes())
    return folder


def run(*arguments):
    command = ["benchmark", "robotvision", *map(str, arguments)]
    return CliRunner().invoke(app, command, catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contest")
    write_drive(folder / "training_easy", ROOMS[:4], 1)
    write_drive(folder / "validation", ROOMS[:4], 2)
    write_drive(folder / "testing", ROOMS, 3)
    hard = write_drive(folder / "training_hard", ROOMS[3::-1], 4)
    with tarfile.open(folder / "training_hard.tar.gz", "w:gz") as tar:
        tar.add(hard, hard.name)
    shutil.rmtree(hard)
    return folder


@pytest.fixture(scope="module")
def out(contest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    assert re.search(r"both +baseline +\d", run(contest, "--exclude", "Lab", "--out", folder))
    return folder


def test_the_submissions_score_what_is_reported(contest, out):
    results = json.loads((out / "results.json").read_bytes())
    assert [entry["untaught"] for entry in results["sets"].values()] == [["Attic", "Lab"]] * 2
    for method, prefix in (("smtl", ""), ("baseline", "baseline_")):
        for number, (task, found) in enumerate(results["scores"][method].items(), 1):
            file = out / f"{prefix}task{number}.txt"
            lines = file.read_text(encoding="utf-8").splitlines()
            assert [int(line.split()[0]) for line in lines] == [*range(1, 21)] * 2
            assert evaluate(file, contest / "testing", ["Attic", "Lab"]) == (found["score"], found["missing"])
            easy = [line.split(" ", 1) for line in lines[:20]]
            expected = results["sets"]["easy"]["scores"][method][task]["score"]
            assert evaluate(easy, contest / "testing", ["Attic", "Lab"])[0] == expected
    scores = results["scores"]
    # Never saying Unknown would reach 40%.
    assert scores["smtl"]["single"]["share"] > 0.5
    assert scores["baseline_hindsight"]["single"]["share"] >= scores["baseline"]["single"]["share"] > 0.5


def test_the_packs_are_ready_for_a_robot(out):
    assert set(Perception.load(out).tasks) == {"easy", "hard"}


def test_the_page_stands_alone_and_shows_labels_as_text(out):
    page = (out / "report.html").read_text(encoding="utf-8")
    assert ODD not in page
    assert ODD in unescape(page)
    assert all(link.startswith(("#", "data:")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert (page.count('class="timeline"'), page.count('class="matrix"'), page.count("<img")) == (8, 8, 2)
    assert "only on the contest's own images" in page


def test_results_are_replaced_only_when_asked(contest, out):
    with pytest.raises(SmtlError, match="--force"):
        run(contest, "--out", out)


def test_one_set_answers_for_a_drive_without_labels(contest, tmp_path):
    drive = write_drive(tmp_path / "drive", ROOMS[:1], 5, labelled=False)
    options = "--easy", "training_easy", "--validation", "validation", "--exclude", "Lab"
    run(contest, *options, "--test", drive, "--out", tmp_path)
    assert (tmp_path / "task2.txt").read_text() == "".join(f"{n} Corridor\n" for n in range(1, 5))
    assert json.loads((tmp_path / "results.json").read_bytes())["scores"] is None
    assert "nothing is scored" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--test", "validation", "--validation", "validation"], "both calibrate and be scored"),
        (["--exclude", "Atic"], "no label 'Atic'"),
        (["--test", "nowhere"], "no such file"),
    ],
)
def test_a_wrong_plan_stops_before_any_work(contest, tmp_path, options, message):
    with pytest.raises(SmtlError, match=message):
        run(contest, *options, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_drives_must_be_given(tmp_path):
    with pytest.raises(SmtlError, match="--easy DATA --test DATA"):
        run("--out", tmp_path)
    with pytest.raises(SmtlError, match="has no training_easy"):
        run(tmp_path, "--out", tmp_path)


def test_a_timeline_joins_like_frames():
    truths = ["A", "A", "Unknown", "Unknown"]
    line = timeline([3, 4, 5, 9], ["A", "A", "X", "X"], truths, ["A", "A", "A", ""])
    assert line.rows == ["A", "Unknown", ""]
    assert [(s.row, s.first, s.last, s.verdict) for s in line.answers] == [
        (0, 3, 4, "right"),
        (0, 5, 5, "wrong"),
        (2, 9, 9, "missing"),
    ]
    assert [(s.row, s.start, s.length) for s in line.truth] == [(0, 0, 0.5), (1, 0.5, 0.5)]


def test_the_leaderboard_adds_up_to_the_published_totals():
    assert {task: [x.easy + x.hard for x in entries] for task, entries in LEADERBOARD.items()} == {
        "single": [3824, 3674, 3372.5, 3344, 3293, 3272, 2922.5, 2283.5],
        "sequence": [3881, 3783.5, 3453.5, 2822],
    }
