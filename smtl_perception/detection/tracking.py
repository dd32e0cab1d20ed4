"""Following boxes from frame to frame, by where they are and how they look. No task has a say in it."""

from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Box, Frame
from smtl_perception.camera.regions import MAX_BOXES

_LONGEST_MISS_S = 1.0
_LONGEST_PAUSE_S = 2.5
# A gap this long is a new start: between stills, or where a replay publishes a step back as one forward.
_NEW_START_S = 60.0
# Nobody swaps an object faster than this, so a quicker change of colours is glare, blur or a passing hand.
_QUICKEST_SWAP_S = 0.15
# The most that one object changes between detections: in box sides, log box sides and grey levels.
_MOST_MOVE, _MOST_GROWTH, _MOST_RECOLOURING = 1.2, 0.9, 50.0
_THUMBNAIL = (80, 60)
_WINDOW = cv2.createHanningWindow(_THUMBNAIL, cv2.CV_32F)
_LEAST_RESPONSE = 0.15
_SAMPLE_AT = np.linspace(0.2, 0.8, 8)
_BORDER_SHARE = 0.01


class _Appearance(NamedTuple):
    """How a box appears, or each of several in a row of its own."""

    centre_px: Array
    sides_px: Array
    # Whether the picture's border cuts off its width, and its height.
    cut_off: Array
    colours: Array


@dataclass(eq=False)
class Track:
    """One object, for as long as it stays in view."""

    id: int
    seen_s: float
    appearance: _Appearance
    hits: int = 1
    # How far the whole picture has moved since the object was seen, and the object's own motion besides.
    pan_px: Array = field(default_factory=lambda: np.zeros(2))
    velocity_px_s: Array = field(default_factory=lambda: np.zeros(2))

    def update(self, appearance: _Appearance, stamp: float) -> None:
        """Move on to a later detection."""
        moved_px_s = (appearance.centre_px - self.appearance.centre_px - self.pan_px) / (stamp - self.seen_s)
        self.velocity_px_s = (self.velocity_px_s + moved_px_s) / 2
        self.hits += 1
        self.seen_s, self.appearance, self.pan_px = stamp, appearance, np.zeros(2)


class Tracker:
    """Gives each box of a stamped frame its track."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget every object, and count ids from 1 again."""
        self._ids = count(1)
        self._tracks: list[Track] = []
        self._last_s, self._thumbnail = -np.inf, np.empty(0)

    def update(self, frame: Frame, boxes: list[Box]) -> list[Track | None]:
        """Follow the boxes. Without a stamp none has a track, and a box of the whole image never has."""
        if frame.stamp is None:
            return [None] * len(boxes)
        if not 0 < frame.stamp - self._last_s < _NEW_START_S:
            self.reset()
        oldest_s = max(self._last_s - _LONGEST_MISS_S, frame.stamp - _LONGEST_PAUSE_S)
        self._tracks, self._last_s = (
            [track for track in self._tracks if track.seen_s >= oldest_s],
            frame.stamp,
        )
        whole = (0, 0, *frame.size)
        parts = [box for box in boxes if box != whole]
        if parts or self._tracks:
            self._pan(frame)
        tracks = iter(self._follow(_appearances(frame, np.array(parts, float)), frame.stamp) if parts else [])
        return [None if box == whole else next(tracks) for box in boxes]

    def _pan(self, frame: Frame) -> None:
        """Carry the tracks along with the picture."""
        small = cv2.resize(frame.rgb, (2 * _THUMBNAIL[0], 2 * _THUMBNAIL[1]), interpolation=cv2.INTER_NEAREST)
        grey = cv2.resize(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), _THUMBNAIL).astype(np.float32)
        before, self._thumbnail = self._thumbnail, (grey - grey.mean()) * _WINDOW
        if self._tracks:
            shift, response = cv2.phaseCorrelate(before, self._thumbnail)
            if response > _LEAST_RESPONSE:
                pan_px = np.multiply(shift, frame.size) / _THUMBNAIL
                for track in self._tracks:
                    track.pan_px += pan_px

    def _follow(self, boxes: _Appearance, stamp: float) -> list[Track]:
        matches = self._match(boxes, stamp) if self._tracks else {}
        tracks = []
        for index, appearance in enumerate(map(_Appearance, *boxes)):
            if track := matches.get(index):
                track.update(appearance, stamp)
            tracks.append(track or Track(next(self._ids), stamp, appearance))
        self._tracks = tracks + [track for track in self._tracks if track.seen_s < stamp][:MAX_BOXES]
        return tracks

    def _match(self, new: _Appearance, stamp: float) -> dict[int, Track]:
        """Pair boxes, by index, with the tracks that they most resemble."""
        old = _Appearance(*map(np.array, zip(*[track.appearance for track in self._tracks], strict=True)))
        ages_s = np.array([stamp - track.seen_s for track in self._tracks])
        panned_px = old.centre_px + [track.pan_px for track in self._tracks]
        drifted_px = panned_px + ages_s[:, None] * [track.velocity_px_s for track in self._tracks]
        reach_px = np.maximum.outer(new.sides_px.max(axis=1), old.sides_px.max(axis=1)) * _MOST_MOVE
        # An object stands still in the room, keeps its own motion or, less often, moves with the camera.
        stood, drifted, carried = (
            _distances(new.centre_px, x) / reach_px for x in (panned_px, drifted_px, old.centre_px)
        )
        move = np.minimum(np.minimum(stood, drifted), carried + 0.3)
        growths = np.abs(np.log(new.sides_px[:, None] / old.sides_px))
        growth = (growths * ~(new.cut_off[:, None] | old.cut_off)).mean(axis=2) / _MOST_GROWTH
        recolouring = _distances(new.colours, old.colours) / (new.colours.shape[1] ** 0.5 * _MOST_RECOLOURING)
        in_place = (ages_s < _QUICKEST_SWAP_S) & (move + growth < 0.5)
        possible = (move < 1) & (growth < 1) & ((recolouring < 1) | in_place)
        cost = move + growth + np.minimum(recolouring, 1) + 0.2 * np.minimum(ages_s, _LONGEST_MISS_S)
        # A scrap that showed for a frame must not take over the object that it broke from.
        cost += [0.5 / track.hits for track in self._tracks]
        matches: dict[int, Track] = {}
        taken = set()
        for box, track in np.argwhere(possible)[np.argsort(cost[possible], kind="stable")].tolist():
            if box not in matches and track not in taken:
                matches[box] = self._tracks[track]
                taken.add(track)
        return matches


def _appearances(frame: Frame, boxes: Array) -> _Appearance:
    """Describe each box. Its colours are its middle's, in sorted quarters, which a turn hardly changes."""
    low, high, size = boxes[:, :2], boxes[:, 2:], np.array(frame.size)
    x, y = (low[:, :, None] + (high - low)[:, :, None] * _SAMPLE_AT).astype(int).transpose(1, 0, 2)
    colours = np.sort(frame.rgb[y[:, :, None], x[:, None, :]].reshape(len(boxes), -1, 3), axis=1)
    cut_off = np.minimum(low, size - high) <= _BORDER_SHARE * size
    quarters = colours.reshape(len(boxes), 4, -1, 3).mean(axis=2).reshape(len(boxes), -1)
    return _Appearance((low + high) / 2, high - low, cut_off, quarters)


def _distances(these: Array, those: Array) -> Array:
    """Return the distance from each of these rows to each of those."""
    squares = (these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1) - 2 * these @ those.T
    distances: Array = np.sqrt(np.maximum(squares, 0))
    return distances
