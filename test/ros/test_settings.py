import pytest
import yaml

from smtl_perception.camera.options import CameraOptions
from smtl_perception.errors import SmtlError
from smtl_perception.ros.settings import Settings, TaskSettings, definitions
from tools.parameter_pages import ROOT, pages


def test_the_parameter_file_and_the_manual_follow_the_definition():
    for path, text in pages().items():
        assert path.read_text() == text, "run python -m tools.parameter_pages"
        assert all(name in text for name in definitions())
    values = yaml.safe_load((ROOT / "config/perception.yaml").read_text())["/**"]["ros__parameters"]
    assert (["tasks", *values], Settings.of(values)) == (list(definitions()), Settings())


def test_a_task_has_settings_of_its_own():
    settings = Settings.of({"task.threads.max_rate_hz": 5, "task.a.b.max_rate_hz": 1, "task.": 1})
    assert settings == Settings(per_task={"threads": TaskSettings(max_rate_hz=5.0)})
    assert settings.task("other") == TaskSettings()


@pytest.mark.parametrize("tasks", [["a", "b/"], "a, b/", "a,b/,", "[a, b/]", " ['a', \"b/\"]"])
def test_tasks_are_a_list_or_one_string(tasks):
    assert Settings.of({"tasks": tasks}).tasks == ("a", "b/")


@pytest.mark.parametrize("name", ["007", "on", "2026-01-04", "1e3", "null"])
def test_a_folders_name_stays_text(name):
    assert Settings.of({"tasks": name}).tasks == Settings.of({"tasks": f"[{name}]"}).tasks == (name,)


def test_an_existing_path_may_begin_with_a_bracket(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "[old]").mkdir()
    assert Settings.of({"tasks": "[old]"}).tasks == ("[old]",)


def test_an_existing_path_may_hold_a_comma(tmp_path):
    (tmp_path / "a,b").mkdir()
    assert Settings.of({"tasks": str(tmp_path / "a,b")}).tasks == (str(tmp_path / "a,b"),)


def test_camera_options_are_read_as_ros_hands_them_over():
    assert Settings().camera_options() == CameraOptions()
    settings = Settings.of(
        {"rectified": True, "body_frame": "no", "camera_roll_deg": 90, "camera_up": [0, 0, -1]}
    )
    assert settings.camera_options() == CameraOptions(rectified="yes", body_frame="no", camera_roll_deg=90.0)
    assert settings.camera_up == (0.0, 0.0, -1.0)
    with pytest.raises(SmtlError, match="colour_bits is 5"):
        Settings.of({"colour_bits": 5})


def test_a_whole_number_serves_as_seconds():
    assert Settings.of({"tasks": "a", "pairing_wait_s": 1}).pairing_wait_s == 1.0


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("tasks", [1]),
        ("tasks", "[a"),
        ("tasks", "[[a]]"),
        ("tasks", "[a]: b"),
        pytest.param("tasks", "[" * 600, id="deep"),
        ("threads", 0),
        ("threads", 1.5),
        ("threads", True),
        ("precision", "fp16"),
        ("pairing_slop_s", float("nan")),
        ("backbone", 3),
        ("camera", "kinect"),
        ("autostart", 1),
        ("body_frame", "maybe"),
        ("camera_roll_deg", "left"),
        ("camera_roll_deg", True),
        ("camera_up", [0, 1]),
        ("camera_up", [0.0, float("nan"), 1.0]),
        ("camera_up", "up"),
        ("depth_unit_m", 1000),
        ("wrong_points", 0.5),
        ("task.rooms.abstain_below", 50),
    ],
)
def test_a_bad_value_is_named_with_what_to_give(name, value):
    with pytest.raises(SmtlError, match=f"{name} is .* Give "):
        Settings.of({"tasks": "a", name: value})
