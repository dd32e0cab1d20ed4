"""A furnished floor on a stage, which holds only what the camera can see, because that renders faster."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from tools.flat.camera import FIELD_OF_VIEW_DEG, Pose
from tools.flat.shapes import Array
from tools.flat.stage import Stage

from .interior import Prop, extent_m
from .lighting import CLOUDY, LAMPS, photograph
from .plan import Floor
from .routes import Drive

_SIGHT_LINES = 160
_MARGIN_M = 0.1


def _in_sight(pose: Pose, walls_m: Array, bounds_m: Array, far_m: float) -> Array:
    """Say which of the rectangles (prop, low or high, xy) a fan of sight lines meets before a wall."""
    # A camera that looks down sees wider at the picture's foot.
    angles = np.radians(pose.yaw_deg + np.linspace(-0.6, 0.6, _SIGHT_LINES) * FIELD_OF_VIEW_DEG)
    dx, dy, eye_m = np.cos(angles)[:, None], np.sin(angles)[:, None], np.array([pose.x_m, pose.y_m])
    (x, y), (run_x, run_y) = (walls_m[:, 0] - eye_m).T, (walls_m[:, 1] - walls_m[:, 0]).T
    with np.errstate(divide="ignore", invalid="ignore"):
        slant = dx * run_y - dy * run_x
        distance_m, share = (x * run_y - y * run_x) / slant, (x * dy - y * dx) / slant
        reach_m = np.where((distance_m > 0) & (share >= 0) & (share <= 1), distance_m, far_m).min(axis=1)
        (x0, x1), (y0, y1) = (bounds_m - eye_m).T
        x0, x1, y0, y1 = x0 / dx, x1 / dx, y0 / dy, y1 / dy
    enter_m = np.maximum(np.minimum(x0, x1), np.minimum(y0, y1)).clip(min=0)
    leave_m = np.minimum(np.maximum(x0, x1), np.maximum(y0, y1))
    return np.asarray((enter_m <= np.minimum(leave_m, reach_m[:, None])).any(axis=0))


class Scene:
    """Films drives through one floor."""

    def __init__(self, floor: Floor, props: Sequence[Prop], stage: Stage) -> None:
        self._props, self._stage, self._walls_m = props, stage, floor.walls_m()
        self._bodies = [stage.add(prop.model) for prop in props]
        self._corners_m = np.array([list(product(*np.transpose(extent_m(prop.model)))) for prop in props])

    def film(self, drive: Drive, poses: Sequence[Pose], rng: Generator) -> Iterator[Array]:
        """Disturb the loose things, then take a picture from each pose."""
        props, stage = self._props, self._stage
        states = (
            "always",
            "night" if drive.night else "day",
            "untaught open" if drive.enters_untaught else "untaught shut",
        )
        present = np.array([prop.shown in states and rng.random() < prop.chance for prop in props])
        positions_m = np.array(
            [p.position_m + p.wander_m * rng.uniform((-1, -1, 0), (1, 1, 0)) for p in props]
        )
        yaws_deg = np.array([prop.yaw_deg + prop.swing_deg * rng.uniform(-1, 1) for prop in props])
        turns = Rotation.from_euler("z", yaws_deg[:, None], degrees=True).as_matrix()
        corners_m = (self._corners_m @ turns.transpose(0, 2, 1) + positions_m[:, None])[..., :2]
        bounds_m = np.stack([corners_m.min(axis=1) - _MARGIN_M, corners_m.max(axis=1) + _MARGIN_M], axis=1)
        staged, last = None, poses[0]
        for pose in poses:
            wanted = present & _in_sight(pose, self._walls_m, bounds_m, stage.camera.far_m)
            for index in range(len(props)) if staged is None else np.flatnonzero(wanted != staged):
                for body in self._bodies[index]:
                    if wanted[index]:
                        stage.move(body, positions_m[index], yaws_deg[index])
                    else:
                        stage.hide(body)
            rgb, depth_m, _ = stage.render(pose, LAMPS if drive.night else CLOUDY)
            turn_deg = (pose.yaw_deg - last.yaw_deg + 180) % 360 - 180
            yield photograph(rgb, depth_m, stage.camera, pose, turn_deg, drive.night, rng)
            staged, last = wanted, pose
