from dataclasses import replace

import pytest

from smtl_perception import Perception, SmtlError
from smtl_perception.datasets.bags.frames import read_frames, write_bag


@pytest.fixture
def node_session(ros):
    from smtl_perception.ros.playback.session import node_session

    return node_session


@pytest.mark.parametrize("compressed", [False, True])
def test_the_node_gives_the_librarys_answers(node_session, packs, drive, tmp_path, compressed):
    samples = [replace(sample, time=1 + index / 5) for index, sample in enumerate(drive)]
    write_bag(samples, tmp_path / "bag", compressed=compressed)
    with node_session([packs]) as session:
        replies = list(session.play(tmp_path / "bag"))
    frames, perception = list(read_frames(tmp_path / "bag")), Perception.load([packs])
    assert (session.sent, session.tasks, session.precision) == (8, [*perception.tasks], perception.precision)
    # A busy machine may skip frames, but never the newest.
    assert replies[-1].frame == 7
    assert all(reply.latency_s > 0 for reply in replies)
    assert [reply.result for reply in replies] == [perception.process_frame(frames[r.frame]) for r in replies]
    assert session.process.process.returncode == 0


def test_a_flood_is_answered_by_its_newest_frames(node_session, packs, drive, tmp_path):
    write_bag([replace(drive[index % 2], time=index / 5) for index in range(40)], tmp_path / "bag")
    with node_session([packs]) as session:
        answered = [reply.frame for reply in session.play(tmp_path / "bag", rate=1000)]
    assert answered == sorted(set(answered))
    assert answered[-1] == 39
    assert len(answered) < 40


def test_a_node_that_cannot_start_says_why(node_session, tmp_path):
    with pytest.raises(SmtlError, match=r"status 1.*nothing\.safetensors"):
        node_session([tmp_path / "nothing.safetensors"]).__enter__()
