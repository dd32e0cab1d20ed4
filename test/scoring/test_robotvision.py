import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from smtl_perception import SmtlError, evaluate
from smtl_perception.cli.app import app
from smtl_perception.scoring.results_file import MAX_BYTES, format_results

TRUTH = {1: "Lab", 2: "Lab", 3: "Living room", 4: "CR-A", 5: "Kitchen"}
RESULTS = "1 Lab\n2\n3 Living room\n4 Unknown\n5 Lab\n"


@pytest.fixture
def score(tmp_path):
    def run(results, *options, truth=None):
        (tmp_path / "results.txt").write_bytes(results if isinstance(results, bytes) else results.encode())
        (tmp_path / "truth.txt").write_text(format_results(TRUTH.items()))
        paths = tmp_path / "results.txt", truth or tmp_path / "truth.txt"
        return CliRunner().invoke(app, ["score", *map(str, paths), *options], catch_exceptions=False).stdout

    return run


@given(
    st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from([*"ABC", "Unknown", "", None])), min_size=1)
)
def test_the_score_is_the_sum_of_each_frames_points(frames):
    truth = {number: room for number, (room, _) in enumerate(frames, 1)}
    results = [(str(number), answer) for number, (_, answer) in enumerate(frames, 1) if answer is not None]
    hidden = frames[0][0]
    points = [
        1 if answer == ("Unknown" if room == hidden else room) else -0.5 for room, answer in frames if answer
    ]
    assert evaluate(results[::-1], truth, [hidden]) == (sum(points), len(frames) - len(points))


def test_frames_may_be_any_whole_numbers():
    assert evaluate([(np.int64(1), "Lab"), (2.0, None), ("03", "Lab")], TRUTH) == (0.5, 3)
    for pair in ((1.5, "Lab"), ("one", "Lab"), (1, 2), (1,), "12"):
        with pytest.raises(SmtlError, match="cannot use"):
            evaluate([pair], TRUTH)


def test_the_last_lines_are_robotclefs(score):
    assert score(RESULTS).splitlines()[-3:] == ["=" * 16, "Final score: 1.0", "=" * 16]
    assert "Final score: 2.5" in score(RESULTS, "--unknown-room", "CR-A")
    assert "Final score: -0.5" in score(RESULTS, "-u", "Lab-Kitchen-Elevator")


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + RESULTS.replace("\n", " \r\n\r\n"),
        RESULTS.encode("utf-16"),
        RESULTS.lower(),
        RESULTS + "1 Lab",
        "# a run\n005  Lab\n4\tUnknown\n3 Living  room\n1.0 Lab",
        'frame,room\n1,Lab\n2,\n"3","Living room"\n4,Unknown,\n,\n5, Lab\n',
        "### Run 2!\n#FRAME ROOM\n#2 Lab\n" + RESULTS,
        "sure,frame,room\n#DIV/0!,1,Lab\n1,3,Living room\n1,4,Unknown\n1,5,Lab",
        "1;Lab\n2;\n3;Living room\n4;Unknown\n5;Lab",
        ",Room,Frame,sure\n0,Lab,1,0.9\n1,,2\n# a note\n2,Living room,3.0\n3,Unknown,4\n4,Lab,5E+00\n",
    ],
)
def test_results_as_people_save_them_score_alike(score, saved):
    assert score(saved, "--unknown-room", "CR-A") == score(RESULTS, "--unknown-room", "CR-A")


def test_a_submission_of_two_sets_is_their_sum(score):
    lines = score(RESULTS + format_results(TRUTH.items())).splitlines()
    assert lines[0] == "Easy set: 2 right, 2 wrong, 1 without an answer: 1.0"
    assert lines[-2] == "Final score: 6.0"
    assert "Final score: 2.0" in score(RESULTS * 2)


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        ("", [], "holds no results"),
        ("1 Lab\nLab 2", [], "line 2: cannot use 'Lab 2'"),
        ("1,Lab,0.9", [], "line 1: cannot use"),
        ("frame,room\n,Lab\n2,Lab", [], "line 2: frame is empty"),
        ("frame;room\n1,5;Lab", [], "line 2: frame is 1,5"),
        ("frame,room\n1,Lab\n#DIV/0!,Lab", [], "line 3: frame is '#DIV/0!'"),
        ("room,frame\n#N/A,1\nLab,2", [], "line 2: room is '#N/A'"),
        ("1 Lab\n2 #REF!", [], "line 2: cannot use '2 #REF!'"),
        *(
            (f"{error};Lab\n2;Lab", [], "line 1: cannot use")
            for error in ("#DIV/0!", "#N/A", "#NAME?", "#WERT!", "#NV", "#¡VALOR!", "#ЗНАЧ!", "Err:502")
        ),
        ("frame,room\n", [], "holds no results"),
        ("0 Lab\n1 Lab", [], "frame 0 is not in .* from 1 to 5"),
        ("1 Lab\n1 Kitchen", [], "frame 1 is both 'Lab' and 'Kitchen'"),
        (RESULTS, ["-u", "Kitchn"], "Did you mean Kitchen"),
        (RESULTS, ["-u", "CR-A"], "--unknown-room CR-A"),
        pytest.param(" " * (MAX_BYTES + 1), [], "over the limit", id="huge"),
    ],
)
def test_what_cannot_be_scored_is_explained(score, results, options, message):
    with pytest.raises(SmtlError, match=message):
        score(results, *options)


def test_likely_slips_are_pointed_out(score, caplog):
    score("4 Unknown\n5 Kitchn")
    assert "name no room of the truth, and are wrong: Kitchn" in caplog.text
    assert "says Unknown in them: CR-A" in caplog.text
    score("Lab,3\nroom,frame\nLab,1\n#Lab,2")
    assert "skipped above the header: 'Lab 3'" in caplog.text
    assert "line 4: skipped as a comment" in caplog.text
    with pytest.raises(SmtlError, match="frame 2 has no room"):
        evaluate([], {1: "Lab", 2: ""})


def test_a_truth_saved_as_a_utf16_table_is_a_results_file(score, tmp_path):
    (truth := tmp_path / "truth.csv").write_text("".join(f"{n}\t{x}\n" for n, x in TRUTH.items()), "utf-16")
    assert score(RESULTS, truth=truth) == score(RESULTS)


def test_a_truth_may_name_its_columns_in_any_order(score, tmp_path):
    (truth := tmp_path / "truth.csv").write_text(
        "room,frame\n" + "".join(f"{x},{n}\n" for n, x in TRUTH.items())
    )
    assert score(RESULTS, truth=truth) == score(RESULTS)


def test_any_labelled_sequence_is_a_truth(score, tmp_path):
    contest, table, cold = folders = [tmp_path / name for name in ("contest", "table", "cold/localization")]
    for folder in folders:
        folder.mkdir(parents=True)
    for number, room in TRUTH.items():
        (contest / f"{number}_Left_{room}.jpeg").touch()
        (table / f"{9 - number}.png").touch()
    (table / "labels.csv").write_text(
        "time,image,label\n" + "".join(f"{n},{9 - n}.png,{room}\n" for n, room in TRUTH.items())
    )
    (cold / "places.lst").write_text("".join(f"t{n * 3}_x0_y0_a0.jpeg {TRUTH[n]}\n" for n in reversed(TRUTH)))
    for truth in (contest, table, table / "labels.csv", cold.parent, cold / "places.lst"):
        assert score(RESULTS, truth=truth) == score(RESULTS)
    (contest / "1_Left_Lab.jpeg").unlink()
    assert evaluate({3: "Living room"}, contest) == (1, 3)


def test_scoring_loads_no_runtime():
    code = "import sys, smtl_perception as s; s.evaluate([], {1: 'A'}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"onnxruntime", "scipy", "torch"} & set(loaded.split())
