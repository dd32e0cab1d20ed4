"""Where the camera goes: the two drives, and still views of rooms and tables."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator

from .camera import Pose
from .layout import ROOMS, TAUGHT_ROOMS, Room, furniture_spots_m
from .shapes import Array

# A waypoint is (time since the last one, x_m, y_m, yaw_deg) in a room's coordinates. Times are relative.
_Waypoint = tuple[float, float, float, float]

_DAY: tuple[_Waypoint, ...] = (
    (5, 0.1, -0.7, 0),
    (6, 1.1, -0.7, 0),
    (4, 1.1, -0.7, -25),
    (6, 1.15, -0.55, 20),
    (7, 1.5, 0.15, 50),
    (32, 1.7, 0.35, 370),
    (6, 2.4, 0.5, 385),
    (5, 3.2, 0.65, 362),
)
_EVENING: tuple[_Waypoint, ...] = (
    (3, 0.1, -0.66, -3),
    (5, 1.1, -0.68, -3),
    (8, 1.17, -0.66, 0),
    (6, 1.45, 0.05, 42),
    (4, 2.3, 0.5, 34),
    (3, 3.25, 0.68, 8),
)
_EVENING_START: tuple[_Waypoint, ...] = ((0, 0.5, -0.3, 30), (4, 0.7, -0.5, 8))
_EVENING_END: tuple[_Waypoint, ...] = ((9, 1.1, -0.3, 48), (6, 1.2, -0.2, 80))


def _drive(legs: Sequence[tuple[Room, Sequence[_Waypoint]]], frames: int) -> list[Pose]:
    steps, keys = [], []
    for room, waypoints in legs:
        for step, x_m, y_m, yaw_deg in waypoints:
            steps.append(step)
            keys.append([*room.point_m(x_m, y_m)[:2], room.side * yaw_deg])
    times = np.cumsum(steps)
    # A monotone spline eases into each stop and never overshoots into the furniture.
    path = PchipInterpolator(times, keys)(np.linspace(times[0], times[-1], frames))
    return [Pose(*key) for key in path]


def day_drive(frames: int) -> list[Pose]:
    """Drive through the taught rooms, turning a full circle in each."""
    legs = []
    for room in TAUGHT_ROOMS:
        # Circles go left and right by turns, so every other room starts one turn wound up.
        wound_deg = -360 * (room.index % 2)
        # The last room's way on is shut, and a close view of a door teaches nothing.
        waypoints = _DAY[:-1] if room == TAUGHT_ROOMS[-1] else _DAY
        legs.append((room, [(step, x, y, yaw + wound_deg) for step, x, y, yaw in waypoints]))
    return _drive(legs, frames)


def evening_drive(frames: int) -> list[Pose]:
    """Drive through every room, pausing at its table."""
    legs = [(ROOMS[0], _EVENING_START + _EVENING[1:])]
    legs += [(room, _EVENING) for room in ROOMS[1:-1]]
    return _drive([*legs, (ROOMS[-1], _EVENING[:3] + _EVENING_END)], frames)


def _look_at(eye_m: Array, target_m: Array, spread_deg: float, rng: Generator) -> Pose:
    dx, dy, _ = target_m - eye_m
    yaw_deg = np.degrees(np.arctan2(dy, dx)) + rng.uniform(-spread_deg, spread_deg)
    return Pose(eye_m[0], eye_m[1], yaw_deg, rng.uniform(1.08, 1.22), rng.uniform(16, 24))


def room_view(room: Room, rng: Generator) -> Pose:
    """Look at one of a room's main pieces from far enough away to see it in its setting."""
    target_m = rng.choice(furniture_spots_m(room), p=(0.5, 0.3, 0.2))
    while True:
        eye_m = room.point_m(*rng.uniform((0.3, -1.2), (1.6, 0.2)))
        if np.linalg.norm(target_m - eye_m) > 2.2:
            return _look_at(eye_m, target_m, 20, rng)


def table_view(room: Room, rng: Generator) -> Pose:
    """Look at a table, usually from about a table stop and sometimes from as far as the doorway."""
    if rng.random() < 0.75:
        distance_m, bearing = rng.uniform(0.85, 1.3), rng.uniform(-0.9, 0.5)
    else:
        distance_m, bearing = rng.uniform(1.3, 2.0), rng.uniform(-0.25, 0.2)
    offset_m = distance_m * np.array([np.cos(bearing), room.side * np.sin(bearing), 0])
    return _look_at(room.table_m - offset_m, room.table_m, 12, rng)
