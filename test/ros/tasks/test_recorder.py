"""Where teaching meets the detector and the lifecycle, without a node."""

import logging
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

if find_spec("rclpy") is None:
    pytest.skip("ROS 2 is not installed", allow_module_level=True)

from smtl_perception.datasets.layouts import read_dataset
from smtl_perception.detection import ObjectFinder
from smtl_perception.ros.settings import Settings
from smtl_perception.ros.tasks.manager import TaskManager
from smtl_perception.ros.tasks.teaching import TeachService
from smtl_perception.ros.worker import ProcessedFrame
from smtl_perception.srv import Teach
from smtl_perception.tasks.answers import Result


@pytest.fixture
def node(tmp_path):
    node = SimpleNamespace(observers=[], swaps=[])
    settings, logger = Settings.of({"tasks": str(tmp_path)}), logging.getLogger()
    display = SimpleNamespace(open=lambda *_: None)
    teaching = TeachService(lambda: node.manager, node.observers, lambda: None, logger)
    node.call = lambda action, **fields: teaching.handle(Teach.Request(action=action, **fields))
    with closing(
        TaskManager(settings, display, logger, before_load=lambda: node.swaps.append(1))
    ) as node.manager:
        yield node
        teaching.close()


def processed(sample, stamp, answers=(), **sort):
    return ProcessedFrame(replace(sample.load(), stamp=stamp), Result(stamp, dict(answers)), None, **sort)


def test_a_room_is_not_shown_again_by_a_detectors_late_frames(node, drive):
    node.call(Teach.Request.START, task="rooms", label="Hall")
    for index in range(2):
        node.observers[0](processed(drive[4 * index + 3], 10.0 + index, per_box=False))
        node.observers[0](processed(drive[4 * index], 9.5 + index, whole_frame=False))
    assert list(node.call(Teach.Request.STOP).frames) == [2]
    assert (list(node.manager.perception.tasks), node.swaps) == (["rooms"], [1])


def test_an_object_waits_for_the_detectors_box_and_outlasts_a_cleanup(node, table_view, tmp_path):
    sample, box = table_view[1][0], (10, 20, 60, 90)
    detected = Result(1.0, {}, findings=ObjectFinder().find(sample.load(), [box]))
    node.call(Teach.Request.START, task="objects", label="mug")
    node.observers[0](processed(sample, 1.0, per_box=False))
    node.observers[0](ProcessedFrame(replace(sample.load(), stamp=1.0), detected, None, whole_frame=False))
    node.manager = None
    assert node.call(Teach.Request.STOP).labels == ["mug"]
    assert [kept.box for kept in read_dataset(tmp_path / "objects.taught")] == [box]
