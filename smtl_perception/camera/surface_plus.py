"""Surface++, the depth colouring of the RGB-D Triathlon."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from smtl_perception.arrays import Array

_WINDOW_PX = 5
# A round closes about two pixels from each side, so holes up to 100 pixels wide get the published filling.
_MOST_ROUNDS = 25
_CLIP_STD = 1.5


def surface_plus(depth_m: Array) -> Array:
    """Draw a depth map (0 for no reading) as HxWx3 uint8: the normal's z, column and row parts."""
    depth_mm = _filled(np.multiply(depth_m, 1000, dtype=np.float32))
    is_flat = depth_mm.min() == depth_mm.max()
    smooth = np.pad(depth_mm if is_flat else cv2.bilateralFilter(depth_mm, 25, 10, 10), 1, "edge")
    across, down = (smooth[1:-1, :-2] - smooth[1:-1, 2:]) / 2, (smooth[:-2, 1:-1] - smooth[2:, 1:-1]) / 2
    z = 1 / np.sqrt(1 + across * across + down * down)
    normals = cv2.merge([z, across * z, down * z])
    sharp = cv2.addWeighted(normals, 1.5, cv2.GaussianBlur(normals, (0, 0), 3), -0.5, 0)
    standard = np.clip((sharp - sharp.mean()) / max(float(sharp.std()), 1e-6), -_CLIP_STD, _CLIP_STD)
    picture: Array = np.rint((standard + _CLIP_STD) * (255 / 2 / _CLIP_STD)).astype(np.uint8)
    return picture


def _filled(depth_mm: Array) -> Array:
    """Grow the readings into the holes, in place. A map with no reading stays as flat as it is."""
    for _ in range(_MOST_ROUNDS):
        valid = depth_mm > 0
        if valid.all() or not valid.any():
            return depth_mm
        near = cv2.dilate(valid.view(np.uint8), np.ones((_WINDOW_PX, _WINDOW_PX), np.uint8))
        rim = np.divmod(np.flatnonzero(near > valid), valid.shape[1])
        padded = np.pad(depth_mm, _WINDOW_PX // 2, "reflect")
        windows = sliding_window_view(padded, (_WINDOW_PX, _WINDOW_PX))[rim].reshape(-1, _WINDOW_PX**2)
        # Sorting puts the zeros first, so the readings' median is in the middle of what follows them.
        windows.sort()
        rows, ends = np.arange(len(windows)), (windows == 0).sum(axis=1) + _WINDOW_PX**2
        depth_mm[rim] = (windows[rows, (ends - 1) // 2] + windows[rows, ends // 2]) / 2
        depth_mm = cv2.medianBlur(depth_mm, _WINDOW_PX)
    holes = depth_mm == 0
    _, nearest = cv2.distanceTransformWithLabels(
        holes.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(depth_mm[~holes][nearest - 1])
