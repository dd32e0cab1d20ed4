from dataclasses import replace

import pytest

from smtl_perception import Perception, SmtlError
from smtl_perception.datasets.bags.frames import read_frames
from smtl_perception.datasets.bags.writer import write_bag


@pytest.fixture
def isolated_node(ros):
    from smtl_perception.ros.playback.driver import isolated_node

    return isolated_node


@pytest.fixture
def bag_feed(ros):
    from smtl_perception.ros.playback.bag_feed import BagFeed

    return BagFeed


@pytest.mark.parametrize("compressed", [False, True])
def test_the_node_gives_the_librarys_answers(isolated_node, bag_feed, packs, drive, tmp_path, compressed):
    samples = [replace(sample, time=1 + index / 5) for index, sample in enumerate(drive)]
    write_bag(samples, tmp_path / "bag", compressed=compressed)
    with isolated_node([packs]) as driver:
        feed = bag_feed(driver)
        replies = list(feed.play(tmp_path / "bag"))
    frames, perception = list(read_frames(tmp_path / "bag")), Perception.load([packs])
    assert (feed.sent, driver.tasks, driver.precision) == (8, [*perception.tasks], perception.precision)
    # A busy machine may skip frames, but never the newest.
    assert replies[-1].frame == 7
    assert all(reply.latency_s > 0 for reply in replies)
    assert [reply.result for reply in replies] == [perception.process_frame(frames[r.frame]) for r in replies]
    assert driver.process.process.returncode == 0


def test_a_flood_is_answered_by_its_newest_frames(isolated_node, bag_feed, packs, drive, tmp_path):
    write_bag([replace(drive[index % 2], time=index / 5) for index in range(40)], tmp_path / "bag")
    with isolated_node([packs]) as driver:
        answered = [reply.frame for reply in bag_feed(driver).play(tmp_path / "bag", rate=1000)]
    assert answered == sorted(set(answered))
    assert answered[-1] == 39
    assert len(answered) < 40


def test_a_node_that_cannot_start_says_why(isolated_node, tmp_path):
    with pytest.raises(SmtlError, match=r"status 1.*nothing\.safetensors"):
        isolated_node([tmp_path / "nothing.safetensors"]).__enter__()
