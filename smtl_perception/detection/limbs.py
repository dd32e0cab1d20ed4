"""Giving handles and spouts back to their objects. Nothing small stays in the air by itself."""

from typing import NamedTuple

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera.geometry import joined
from smtl_perception.detection.instances import Instance
from smtl_perception.detection.plane import Plane

# How much of its host's area a limb may have: a slender one, and a compact one such as a knob.
_SLENDER_AREA_SHARE, _COMPACT_AREA_SHARE = 0.35, 0.12
_WIDEST_GAP_M = 0.05
# Heights that differ by less than this are the same.
_SAME_HEIGHT_M = 0.025
# A loop or a slanted rod fills less of its box than this.
_SLENDER_SHARE = 0.55


class Body(NamedTuple):
    """An instance with its 3xN points, of which there may be none."""

    instance: Instance
    points: Array


def attach_limbs(bodies: list[Body], plane: Plane) -> list[Body]:
    """Join each small body that hangs at the side of a larger one to it."""
    solid = sorted((x for x in bodies if x.points.size), key=lambda x: np.count_nonzero(x.instance.cells))
    areas = [np.count_nonzero(body.instance.cells) for body in solid]
    kept = [body for body in bodies if not body.points.size]
    for index, (limb, area) in enumerate(zip(solid, areas, strict=True)):
        share = _SLENDER_AREA_SHARE if _is_slender(limb) else _COMPACT_AREA_SHARE
        larger = (n for n in range(index + 1, len(solid)) if area < share * areas[n])
        host = next((n for n in larger if _hangs_on(limb, solid[n], plane)), None)
        if host is None:
            kept.append(limb)
        else:
            solid[host] = _joined(solid[host], limb)
    return kept


def _is_slender(body: Body) -> bool:
    return bool(np.count_nonzero(body.instance.cells) < _SLENDER_SHARE * body.instance.cells.size)


def _hangs_on(limb: Body, host: Body, plane: Plane) -> bool:
    (x0, y0, x1, y1), (left, top, right, bottom) = limb.instance.box, host.instance.box
    if max(left - x1, x0 - right, top - y1, y0 - bottom) > (right - left) / 4:
        return False
    gaps_m = np.maximum(limb.points.min(1) - host.points.max(1), host.points.min(1) - limb.points.max(1))
    own_m, hosts_m = plane.heights_m(limb.points), plane.heights_m(host.points)
    foot_m = hosts_m.min() + _SAME_HEIGHT_M
    is_off_the_ground = own_m.min() > foot_m or (_is_slender(limb) and own_m.max() > foot_m + _SAME_HEIGHT_M)
    is_set_on_top = own_m.min() > hosts_m.max() - _SAME_HEIGHT_M
    return bool(gaps_m.max() < _WIDEST_GAP_M and is_off_the_ground and not is_set_on_top)


def _joined(host: Body, limb: Body) -> Body:
    left, top, right, bottom = box = joined(host.instance.box, limb.instance.box)
    cells = np.zeros((bottom - top, right - left), np.uint8)
    for (x0, y0, x1, y1), own, _ in (host.instance, limb.instance):
        cells[y0 - top : y1 - top, x0 - left : x1 - left] |= own
    return Body(Instance(box, cells, host.instance.score), np.hstack([host.points, limb.points]))
