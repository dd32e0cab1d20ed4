"""The four drives. Each goes out along the corridor and back, with a loop through every room on its side."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.random import Generator
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from tools.flat.camera import Pose
from tools.flat.shapes import Array

from .dwell import Dwell
from .plan import CORRIDOR, DEPTH_M, FURNISHED_M, HALF_CORRIDOR_M, Floor, Room

STEP_M = 0.02
# A robot turns by a radian in the time that it takes to drive this far.
TURN_M_PER_RAD = 0.7
LANE_M = 0.25


@dataclass(frozen=True)
class Drive:
    """One of the contest's sequences."""

    name: str
    cold_name: str
    frames: int
    night: bool = False
    backwards: bool = False
    turns: bool = False
    enters_untaught: bool = False


DRIVES = (
    Drive("training_easy", "seq1_cloudy1", 1600, turns=True),
    Drive("training_hard", "seq1_cloudy2", 1300, backwards=True),
    Drive("validation", "seq1_night2", 1200, night=True),
    Drive("testing", "seq1_night1", 2551, night=True, enters_untaught=True),
)


def _visit_m(room: Room, rng: Generator) -> list[Array]:
    """Return waypoints from the corridor round a room and out again."""
    door_m, lane_m = room.door_x_m, LANE_M - HALF_CORRIDOR_M
    reach_m, far_m = room.width_m / 2 - FURNISHED_M - 0.1, DEPTH_M - FURNISHED_M - 0.3
    loop_m = np.array([(reach_m, 1.7), (reach_m * 0.8, far_m), (-reach_m * 0.8, far_m), (-reach_m, 1.7)])
    loop_m = loop_m * rng.uniform(0.8, 1) + rng.uniform(-0.15, 0.15, loop_m.shape)
    way_in, way_out = door_m + rng.uniform(-0.15, 0.15, 2)
    points_m = [(way_in + 0.6, lane_m), (way_in, -0.4), (way_in, 0.6), *loop_m]
    points_m += [(way_out, 0.6), (way_out, -0.4), (way_out - 0.6, lane_m + rng.uniform(-0.2, 0.2))]
    return [room.point_m(*point_m)[:2] for point_m in points_m]


def _track(floor: Floor, drive: Drive, rng: Generator) -> Array:
    """Return closely spaced rows of (x_m, y_m, yaw_rad)."""
    waypoints_m = [np.array([0.6, -LANE_M])]
    for room in floor.rooms:
        if room.taught or drive.enters_untaught:
            waypoints_m += _visit_m(room, rng)
        if room == floor.rooms[len(floor.rooms) // 2 - 1]:
            waypoints_m += [np.array([floor.length_m - 0.7, y_m]) for y_m in (-LANE_M, LANE_M)]
    waypoints_m.append(np.array([0.6, LANE_M]))
    along_m = np.r_[0, np.cumsum(np.linalg.norm(np.diff(waypoints_m, axis=0), axis=1))]
    path_m = PchipInterpolator(along_m, waypoints_m)(np.arange(0, along_m[-1], STEP_M))
    path_m = gaussian_filter1d(path_m[:: -1 if drive.backwards else 1], 0.2 / STEP_M, axis=0, mode="nearest")
    dx, dy = np.gradient(path_m, axis=0).T
    return np.column_stack([path_m, np.unwrap(np.arctan2(dy, dx))])


def _with_turn(visit: Array) -> Array:
    """Add a full turn on the spot halfway through a visit."""
    middle = len(visit) // 2
    turn = visit[middle] + np.outer(np.linspace(0, 2 * np.pi, 200), (0, 0, 1))
    return np.concatenate([visit[:middle], turn, visit[middle:] + np.array([0, 0, 2 * np.pi])])


def _wobble(count: int, period: float, rng: Generator) -> Array:
    """Return smooth noise with a deviation of about 1."""
    return np.asarray(gaussian_filter1d(rng.normal(size=count), period) * np.sqrt(3.5 * period))


def _progress(visit: Array, rng: Generator) -> Array:
    """Return the relative time at each row, for a driver whose speed comes and goes."""
    steps = np.diff(visit, axis=0, prepend=visit[:1])
    effort_m = np.hypot(steps[:, 0], steps[:, 1]) + TURN_M_PER_RAD * np.abs(steps[:, 2])
    return np.cumsum(effort_m * np.exp(0.3 * _wobble(len(visit), 30, rng)))


def plan_drive(floor: Floor, drive: Drive, dwell: Dwell, frames: int, rng: Generator) -> list[Pose]:
    """Return a drive's poses. Its visits have lengths drawn from `dwell`, scaled to add up to `frames`."""
    grouped = groupby(_track(floor, drive, rng), lambda row: floor.area_at(row[0], row[1]))
    areas, visits = zip(*((area, np.array(list(rows))) for area, rows in grouped), strict=True)
    in_corridor = np.array(areas) == CORRIDOR
    lengths = np.zeros(len(visits))
    for chosen, real in ((in_corridor, dwell.corridor_frames), (~in_corridor, dwell.room_frames)):
        # One draw from each slice of the distribution; the longer stays go to the longer paths.
        order = sorted(np.flatnonzero(chosen), key=lambda index: len(visits[index]))
        lengths[order] = np.quantile(real, (np.arange(len(order)) + rng.random(len(order))) / len(order))
    if drive.turns:
        turning = ~in_corridor | (np.arange(len(visits)) % 4 == 2)
        visits = tuple(
            _with_turn(visit) if turns else visit for visit, turns in zip(visits, turning, strict=True)
        )
        lengths += turning * lengths.mean() / 2
    # Every visit keeps at least one frame.
    spare = max(frames - len(visits), 0)
    counts = 1 + np.diff(np.rint(np.r_[0, np.cumsum(lengths)] / lengths.sum() * spare)).astype(int)
    rows = []
    for visit, count in zip(visits, counts, strict=True):
        progress = _progress(visit, rng)
        times = (np.arange(count) + 0.5) / count * progress[-1]
        rows += list(np.transpose([np.interp(times, progress, column) for column in visit.T]))
    sway_deg, nod_deg = 4 * _wobble(len(rows), 5, rng), 0.5 * _wobble(len(rows), 1, rng)
    pitch_deg = rng.uniform(7, 9)
    return [
        Pose(x_m, y_m, np.degrees(yaw_rad) + sway, 1.25, pitch_deg + nod)
        for (x_m, y_m, yaw_rad), sway, nod in zip(rows, sway_deg, nod_deg, strict=True)
    ]
