import pytest

from smtl_perception.ros.input.health import InputInterval, InputState, diagnose
from smtl_perception.ros.settings import Settings

NOW_S = 1000.0


def problems(settings=None, interval=(), **changes):
    inputs = {
        name: InputState(name, f"/{name}", True, [True], 60, NOW_S, [], False)._replace(
            **changes.get(name, {})
        )
        for name in ("rgb", "depth", "camera_info", "detections")
    }
    healthy = InputInterval(inputs, 2.0, NOW_S, paired=60, matched=60)
    return list(diagnose(healthy._replace(**dict(interval)), Settings.of(settings or {})).values())


GONE = {"offers": [], "received": 0, "last_stamp_s": None}


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (
            {"rgb": GONE | {"similar_topics": ["/image"]}},
            ["No answers", "no publisher", "/image", "rgb:=TOPIC"],
        ),
        ({"rgb": GONE | {"offers": [False]}}, ["QoS do not match", "reliability"]),
        ({"rgb": GONE | {"offers": [False], "reliable": False}}, ["1 best-effort", "fastdds_shared_memory"]),
        ({"depth": GONE, "settings": {"camera": "orbbec"}}, ["no_data", "depth_registration:=true"]),
        ({"camera_info": GONE}, ["no position", "camera_info:=TOPIC"]),
        (
            {"depth": {"last_stamp_s": NOW_S - 0.5}, "interval": {"paired": 0}},
            ["30.0 Hz", "-0.500 s", "slop"],
        ),
        ({"detections": GONE, "settings": {"boxes": "detector"}}, ["need boxes", "detections:=TOPIC"]),
        ({"interval": {"matched": 0}}, ["detector is not used", "header"]),
        ({"rgb": {"last_stamp_s": 0.0}, "interval": {"frozen": True}}, ["Answers go on", "are zero"]),
        ({"interval": {"frozen": True}}, ["Answers go on", "frozen at 1000"]),
        ({"rgb": {"last_stamp_s": NOW_S + 60}}, ["Answers go on", "60.0 s in the future"]),
        ({"rgb": {"received": 26, "lost": 54}}, ["54 of 80 images on /rgb", "fastdds_shared_memory"]),
        (
            {"interval": {"frame_id": "front", "ignored_cameras": ["rear"]}},
            ["2 cameras", "'front'", "'rear'"],
        ),
        ({"rgb": GONE, "settings": {"camera": "oak"}}, ["rectify_rgb:=true"]),
        (
            {"interval": {"frame_id": "front", "other_detector": "rear", "matched": 0}},
            ["'rear' are not used", "'front'"],
        ),
        ({"interval": {"now_s": 0.0}}, ["use_sim_time", "/clock"]),
    ],
)
def test_each_problem_is_named_with_its_fix(case, words):
    (text,) = problems(**case)
    assert [word for word in words if word not in text] == []


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"detections": GONE},
        {"camera_info": {"received": 0}},
        {"rgb": {"received": 0, "just_appeared": True}},
        {"rgb": {"last_stamp_s": 5.0}},
        {"rgb": {"last_stamp_s": 0.0}},
        {"rgb": {"lost": 3}},
    ],
    ids=[
        "all well",
        "no detector",
        "calibration sent once",
        "starting",
        "an old bag",
        "a loop from 0",
        "a rare loss",
    ],
)
def test_what_is_normal_is_not_reported(case):
    assert problems(**case) == []
