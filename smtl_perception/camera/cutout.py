"""Finding the things that stand on a table or the floor, from depth alone."""

from __future__ import annotations

import cv2
import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.frame import Intrinsics
from smtl_perception.camera.regions import Box

MAX_OBJECTS = 16
_GRID_CELLS = 160 * 120
_PLANE_TRIALS = 96
_PLANE_VOTERS = 768
_ON_PLANE_M = 0.008
_LOWEST_TOP_M = 0.025
_LARGEST_M = 0.6
_SMALLEST_AREA_M2 = 0.0008
_FEWEST_CELLS = 14
_STEP_SHARE = 0.03
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def cut_out(depth_m: Array, camera: Intrinsics) -> list[Box] | None:
    """Return the boxes of what stands on the supporting plane, left to right; None without depth."""
    step = max(1, round((depth_m.size / _GRID_CELLS) ** 0.5))
    z = np.ascontiguousarray(depth_m[step // 2 :: step, step // 2 :: step])
    valid = z > 0
    if np.count_nonzero(valid) < _PLANE_TRIALS:
        return None
    columns, rows = (np.arange(n, dtype=np.float32) * step + step // 2 for n in z.shape[::-1])
    points = np.stack([z * ((columns - camera.cx) / camera.fx), z * ((rows - camera.cy) / camera.fy)[:, None], z])
    plane = _supporting_plane(points, valid)
    if plane is None:
        return []
    up, offset_m = plane
    height_m = np.tensordot(up, points, 1) + offset_m
    # A depth camera's noise grows with the square of the distance.
    noise_m = np.maximum(np.float32(_ON_PLANE_M), np.float32(0.005) * z * z)
    floor_plan = np.tensordot(_axes_across(up), points, 1)
    outline = _outline(valid & (np.abs(height_m) < noise_m), floor_plan)
    # Cutting at depth steps parts things that only overlap in the picture.
    nearest = cv2.erode(np.where(valid, z, np.float32(np.inf)), _NEIGHBOURS)
    raised = valid & (height_m > 1.5 * noise_m) & (z - nearest < _STEP_SHARE * z)
    _, parts, stats, _ = cv2.connectedComponentsWithStats(raised.view(np.uint8), connectivity=4)
    boxes = []
    for part in np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable") + 1:
        x, y, width, height, cells = stats[part].tolist()
        if cells < _FEWEST_CELLS or len(boxes) == MAX_OBJECTS:
            break
        window = np.s_[y : y + height, x : x + width]
        inside = parts[window] == part
        area_m2 = cells * (step * float(z[window][inside].mean())) ** 2 / (camera.fx * camera.fy)
        footprint = floor_plan[:, y : y + height, x : x + width][:, inside]
        if area_m2 >= _SMALLEST_AREA_M2 and _stands_within(outline, footprint, height_m[window][inside]):
            # The lowest part of an object is lost in the plane's noise, so reach one cell further down.
            x1, y1 = (x + width) * step, (y + height + 1) * step
            boxes.append((x * step, y * step, min(x1, depth_m.shape[1]), min(y1, depth_m.shape[0])))
    return sorted(boxes)


def _supporting_plane(points: Array, valid: Array) -> tuple[Array, float] | None:
    """Find the near plane that could be level, as its upward normal and the camera's height over it."""
    rng = np.random.default_rng(0)
    rows, columns = np.divmod(rng.choice(np.flatnonzero(valid), _PLANE_VOTERS), valid.shape[1])
    voters = points[:, rows, columns]
    # Three points close together in the picture are likely to lie on one surface.
    reach = rng.integers(-12, 13, (2, 2, _PLANE_TRIALS))
    others = (
        np.clip(rows[:_PLANE_TRIALS] + reach[0], 0, valid.shape[0] - 1),
        np.clip(columns[:_PLANE_TRIALS] + reach[1], 0, valid.shape[1] - 1),
    )
    anchors = voters[:, :_PLANE_TRIALS].T
    normals = np.cross(*(points[:, others[0], others[1]].transpose(1, 2, 0) - anchors))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    offsets = -(normals * anchors).sum(axis=1)
    normals, offsets = normals * np.sign(offsets)[:, None], np.abs(offsets)
    on_plane = np.abs(normals @ voters + offsets[:, None]) < _ON_PLANE_M * np.maximum(voters[2], 1)
    # A level surface faces up in the picture or, for a camera that looks straight down, faces the camera.
    facing = np.where(normals[:, 1] < -0.35, 1.0, 0.2 * (normals[:, 2] < -0.9)) * (np.abs(normals[:, 0]) < 0.6)
    votes = on_plane @ (1 / np.maximum(voters[2], 0.5) ** 2) * facing * valid[others].all(axis=0)
    best = int(votes.argmax())
    if votes[best] == 0 or on_plane[best].sum() < 0.02 * _PLANE_VOTERS:
        return None
    members = on_plane[best]
    for _ in range(3):
        centre = voters[:, members].mean(axis=1)
        spread = voters[:, members] - centre[:, None]
        up = np.linalg.eigh(spread @ spread.T)[1][:, 0]
        up *= -np.sign(up @ centre)
        members = np.abs(up @ voters - up @ centre) < _ON_PLANE_M * np.maximum(voters[2], 1)
        if members.sum() < 3:
            return None
    return up, -float(up @ centre)


def _axes_across(up: Array) -> Array:
    axes: Array = np.linalg.svd(up[None])[2][1:]
    return axes


def _outline(on_plane: Array, floor_plan: Array) -> Array | None:
    """Return the convex outline of the plane's large patches, without the line where it meets a wall."""
    solid = cv2.erode(on_plane.view(np.uint8), _NEIGHBOURS)
    patches = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(patch) for patch in patches]
    if not any(areas):
        return None
    least = 0.1 * max(areas)
    x, y = np.concatenate([patch for patch, area in zip(patches, areas, strict=True) if area >= least])[:, 0].T
    return cv2.convexHull(np.ascontiguousarray(floor_plan[:, y, x].T))


def _stands_within(outline: Array | None, footprint: Array, heights_m: Array) -> bool:
    top_m = heights_m.max()
    if outline is None or not _LOWEST_TOP_M < top_m < _LARGEST_M or np.ptp(footprint, axis=1).max() > _LARGEST_M:
        return False
    hangs = heights_m.min() > 0.12
    return not hangs and cv2.pointPolygonTest(outline, footprint.mean(axis=1).tolist(), measureDist=True) > -0.02
