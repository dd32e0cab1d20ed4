"""Following boxes from frame to frame, by where they are and how they look. No task has a say in it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.frame import Frame
from smtl_perception.camera.regions import MAX_BOXES, Box

_LONGEST_MISS_S = 1.0
_LONGEST_PAUSE_S = 2.5
# Nobody swaps an object faster than this, so a quicker change of looks is glare, blur or a passing hand.
_QUICKEST_SWAP_S = 0.15
# The most that one object changes between sightings: in box sides, log box sides and grey levels.
_MOST_MOVE, _MOST_GROWTH, _MOST_RECOLOURING = 1.2, 0.9, 30.0
_THUMBNAIL = (80, 60)
_WINDOW = cv2.createHanningWindow(_THUMBNAIL, cv2.CV_32F)
_LEAST_RESPONSE = 0.15
_LOOK_AT = np.linspace(0.2, 0.8, 8)


@dataclass(eq=False)
class Track:
    """One object, for as long as it stays in view."""

    id: int
    seen_s: float
    centre_px: Array
    sides_px: Array
    look: Array
    # How far the whole picture has moved since the object was seen, and the object's own motion besides.
    pan_px: Array
    velocity_px_s: Array


class Tracker:
    """Gives each box of a stamped frame its track."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget every object, and count ids from 1 again."""
        self._ids = count(1)
        self._tracks: list[Track] = []
        self._last: tuple[float, Array] | None = None

    def update(self, frame: Frame, boxes: list[Box]) -> list[Track | None]:
        """Follow the boxes. Without a stamp none has a track, and a box of the whole image never has."""
        if frame.stamp is None:
            return [None] * len(boxes)
        whole = (0, 0, *frame.size)
        parts = [box for box in boxes if box != whole]
        if self._last is not None and frame.stamp <= self._last[0]:
            self.reset()
        if not parts and not self._tracks:
            self._last = frame.stamp, np.empty(0)
            return [None] * len(boxes)
        self._advance(frame, frame.stamp)
        tracks = iter(self._follow(frame.rgb, np.array(parts, float), frame.stamp) if parts else [])
        return [None if box == whole else next(tracks) for box in boxes]

    def _advance(self, frame: Frame, stamp: float) -> None:
        """Drop the tracks that have lapsed, and carry the others along with the picture."""
        small = cv2.resize(frame.rgb, (2 * _THUMBNAIL[0], 2 * _THUMBNAIL[1]), interpolation=cv2.INTER_NEAREST)
        grey = cv2.resize(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), _THUMBNAIL).astype(np.float32)
        thumbnail = (grey - grey.mean()) * _WINDOW
        if self._last is not None and self._tracks:
            last_s, before = self._last
            oldest_s = max(last_s - _LONGEST_MISS_S, stamp - _LONGEST_PAUSE_S)
            self._tracks = [track for track in self._tracks if track.seen_s >= oldest_s]
            shift, response = cv2.phaseCorrelate(before, thumbnail)
            if response > _LEAST_RESPONSE:
                pan_px = np.multiply(shift, frame.size) / _THUMBNAIL
                for track in self._tracks:
                    track.pan_px = track.pan_px + pan_px
        self._last = stamp, thumbnail

    def _follow(self, rgb: Array, boxes: Array, stamp: float) -> list[Track]:
        centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        looks, still = _looks(rgb, boxes[:, :2], sides), np.zeros(2)
        matches = self._match(centres, sides, looks, stamp) if self._tracks else {}
        tracks = []
        for index, (centre, side, look) in enumerate(zip(centres, sides, looks, strict=True)):
            if track := matches.get(index):
                moved_px_s = (centre - track.centre_px - track.pan_px) / (stamp - track.seen_s)
                track.velocity_px_s = (track.velocity_px_s + moved_px_s) / 2
                track.seen_s, track.centre_px, track.sides_px = stamp, centre, side
                track.look, track.pan_px = look, still
            tracks.append(track or Track(next(self._ids), stamp, centre, side, look, still, still))
        self._tracks = tracks + [track for track in self._tracks if track.seen_s < stamp][:MAX_BOXES]
        return tracks

    def _match(self, centres: Array, sides: Array, looks: Array, stamp: float) -> dict[int, Track]:
        """Pair boxes, by index, with the tracks that they most resemble."""
        old_centres, old_sides, old_looks, pans, velocities, ages_s = map(
            np.array,
            zip(
                *[
                    (t.centre_px, t.sides_px, t.look, t.pan_px, t.velocity_px_s, stamp - t.seen_s)
                    for t in self._tracks
                ],
                strict=True,
            ),
        )
        reach_px = np.maximum.outer(sides.max(axis=1), old_sides.max(axis=1)) * _MOST_MOVE
        # An object stands still in the room, keeps its own motion or, less often, moves with the camera.
        panned = old_centres + pans
        move = np.minimum(_apart(centres, panned), _apart(centres, panned + velocities * ages_s[:, None]))
        move = np.minimum(move / reach_px, _apart(centres, old_centres) / reach_px + 0.3)
        growth = _apart(np.log(sides), np.log(old_sides), norm=1) / (2 * _MOST_GROWTH)
        recolouring = _apart(looks, old_looks, norm=1) / (looks.shape[1] * _MOST_RECOLOURING)
        in_place = (ages_s < _QUICKEST_SWAP_S) & (move + growth < 0.5)
        possible = (move < 1) & (growth < 1) & ((recolouring < 1) | in_place)
        cost = move + growth + np.minimum(recolouring, 1) + 0.2 * np.minimum(ages_s, _LONGEST_MISS_S)
        matches: dict[int, Track] = {}
        taken = set()
        for box, track in np.argwhere(possible)[np.argsort(cost[possible], kind="stable")].tolist():
            if box not in matches and track not in taken:
                matches[box] = self._tracks[track]
                taken.add(track)
        return matches


def _apart(these: Array, those: Array, norm: int = 2) -> Array:
    """Return the distance from each of these rows to each of those."""
    distances: Array = np.linalg.norm(these[:, None] - those, norm, axis=2)
    return distances


def _looks(rgb: Array, corners: Array, sides: Array) -> Array:
    """Describe the middle of each box by four quantiles of each colour, which a turn hardly changes."""
    x, y = (corners[:, :, None] + sides[:, :, None] * _LOOK_AT).astype(int).transpose(1, 0, 2)
    colours = np.sort(rgb[y[:, :, None], x[:, None, :]].reshape(len(corners), -1, 3), axis=1)
    return colours[:, 8::16].reshape(len(corners), -1).astype(np.float32)
