import numpy as np
import pytest

from smtl_perception.tasks.place.memory import SHORTLIST, PlaceMemory, local_similarity, stored


def descriptors(frames):
    values = np.random.default_rng(0).normal(size=(frames, 12, 32)).astype(np.float32)
    return values / np.linalg.norm(values, axis=2, keepdims=True)


def test_likeness_is_the_mean_best_match_both_ways_wherever_the_cells_lie():
    frames = descriptors(3)
    scores, _ = local_similarity(stored(frames), frames[0][::-1])
    pairs = frames[0] @ frames[1].T
    assert scores[0] == pytest.approx(1, abs=0.01)
    assert scores[1] == pytest.approx((pairs.max(axis=0).mean() + pairs.max(axis=1).mean()) / 2, abs=0.01)


def test_a_large_memory_finds_the_frame_and_still_scores_every_room():
    frames = descriptors(10 * SHORTLIST)
    rooms = np.arange(len(frames)) // 5
    evidence = PlaceMemory(stored(frames), rooms, rooms.max() + 1).evidence(frames[333], 0.0)
    assert evidence[:-1, 0].argmax() == rooms[333]
    assert evidence[:-1, 0].min() > 0


def test_a_view_that_lies_between_two_key_frames_counts_for_their_room():
    left, right, other = descriptors(3)
    between = np.concatenate([left[6:], right[:6]])
    lookalike = np.concatenate([between[:6], other[6:]])
    memory = PlaceMemory(stored(np.stack([left, right, lookalike])), np.array([0, 0, 1]), 2)
    own, rival = memory.evidence(between, 0.0)[:2, 0]
    assert own > rival + 0.1
