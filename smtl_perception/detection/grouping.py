"""Joining pieces into objects: a handle to its jug, a mug's far wall to its near one."""

import math
from itertools import permutations
from operator import itemgetter

from smtl_perception.detection.contacts import Contacts, hand_over
from smtl_perception.detection.patches import REACH_CELLS
from smtl_perception.detection.pieces import Piece

_SAME_HEIGHT_M = 0.015
_PART_GAP_M, _STALK_M = 0.02, 0.06
# A piece with less inner surface than this, in cells or in area, is no object unless it stands alone.
_SLIGHT_CELLS, _SLIGHT_M2 = 12, 0.0008
# Touching pieces that show less than this between them are one object of several parts, like a drill.
_ONE_OBJECT_M2 = 0.03
_HOLLOW_BEND, _ROUND_BEND = 0.06, -0.08
_WHOLE_FRONT_RAD = 1.3
_SAME_COLOUR, _BLACK = 40, 40
# The share of a piece's outline that walls may cover: of a solid, standing one, and of any other.
_SOLID_COVERED_SHARE, _OTHER_COVERED_SHARE = 0.5, 0.1
# The share of a piece's cells that lie deep inside it, from which it counts as solid, not thin, or round.
_SOLID_INNER_SHARE, _THIN_INNER_SHARE, _ROUND_INNER_SHARE = 0.6, 0.4, 0.3
_SMOOTH_CONTACT_SHARE = 0.3
_LIMB_AREA_SHARE = 0.2
# The share of columns that a vessel's two walls have in common, and that round things side by side do not.
_VESSEL_ALIGNED_SHARE, _SIDE_BY_SIDE_ALIGNED_SHARE = 0.75, 0.5
# A piece that stands on the plane by itself is less likely to be a scrap.
_GROUNDED_INNER_GAIN = 2.5
# A level top has most of its cells near its highest one.
_LEVEL_TOP_SHARE = 0.7
_LOWEST_ROUND_M = 0.04


def group(pieces: dict[int, Piece], contacts: Contacts) -> dict[int, Piece]:
    """Return the objects that the pieces make up, without walls, furniture and their fragments."""
    pieces = dict(pieces)

    def join(host: int, other: int) -> None:
        pieces[host].take(pieces.pop(other))
        hand_over(contacts, other, host)

    for number in sorted(pieces, key=lambda n: pieces[n].area_m2):
        if pieces[number].fits and (host := _host(number, pieces, contacts)):
            join(host, number)
    large = {n for n, piece in pieces.items() if not piece.fits}
    pieces = {
        n: piece
        for n, piece in pieces.items()
        if piece.fits
        and _stands_clear(piece, sum(contacts[n][k].covering for k in large & contacts[n].keys()))
    }
    for number in sorted(pieces, key=lambda n: pieces[n].area_m2):
        if host := _bearer(number, pieces, contacts):
            join(host, number)
    for left, right in _halves(pieces, contacts):
        if left in pieces and right in pieces:
            join(left, right)
    for first, *others in _heaps(pieces, contacts):
        if others and _is_one_object([pieces[n] for n in (first, *others)]):
            for other in others:
                join(first, other)
    return pieces


def _stands_clear(piece: Piece, covered: int) -> bool:
    """Say whether walls and furniture cover little of its outline. A solid thing may stand against them."""
    outline = 2 * (piece.high.column - piece.low.column + piece.high.row - piece.low.row + 2)
    is_solid = piece.grounded and piece.inner_share > _SOLID_INNER_SHARE
    return covered / 2 < outline * (_SOLID_COVERED_SHARE if is_solid else _OTHER_COVERED_SHARE)


def _host(number: int, pieces: dict[int, Piece], contacts: Contacts) -> int | None:
    """Find the neighbour that a piece is a part of."""
    piece = pieces[number]
    for n, (touching, _, smooth, _) in sorted(contacts[number].items(), key=itemgetter(1), reverse=True):
        host = pieces[n]
        if smooth > _SMOOTH_CONTACT_SHARE * touching:
            return n
        if host.fits and (_is_part(piece, host, touching=touching > 0) or _is_vessel(piece, host)):
            return n
    return None


def _bearer(number: int, pieces: dict[int, Piece], contacts: Contacts) -> int | None:
    """Find what holds up a piece that touches nothing, by a stalk that is hidden or too thin to show."""
    piece = pieces[number]
    if piece.grounded or any(contact.touching for contact in contacts[number].values()):
        return None
    bearers = [
        (piece.gap_m(host), n)
        for n, host in pieces.items()
        if host.low.height_m < piece.low.height_m and (_is_limb(piece, host) or piece.overhangs(host))
    ]
    gap_m, nearest = min(bearers, default=(math.inf, None))
    return nearest if gap_m < _STALK_M else None


def _is_limb(piece: Piece, host: Piece) -> bool:
    thin = piece.is_slender or (
        piece.inner_share < _THIN_INNER_SHARE and not (piece.grounded and host.grounded)
    )
    return thin and piece.area_m2 < _LIMB_AREA_SHARE * host.area_m2


def _is_vessel(a: Piece, b: Piece) -> bool:
    """Say whether one piece is the hollow far wall that shows over the other's rim."""
    far = a if a.mean.depth_m > b.mean.depth_m else b
    return (
        far.bend > _HOLLOW_BEND
        and abs(a.high.height_m - b.high.height_m) < _SAME_HEIGHT_M
        and math.dist(a.mean.on_plan, b.mean.on_plan) < max(a.width_m, b.width_m)
        and a.in_line(b) > _VESSEL_ALIGNED_SHARE
    )


def _is_part(piece: Piece, host: Piece, *, touching: bool) -> bool:
    """Say whether a piece is a scrap of its host, or a thin limb of it."""
    side_by_side = piece.grounded and host.grounded
    inner = piece.inner_share * (_GROUNDED_INNER_GAIN if side_by_side else 1)
    slight = inner * len(piece.indices) < _SLIGHT_CELLS or inner * piece.area_m2 < _SLIGHT_M2
    # Black gives such noisy depth that its valleys mean nothing.
    black = not side_by_side and max(*piece.rgb, *host.rgb) < _BLACK
    return (slight or black or _is_limb(piece, host)) and (touching or piece.gap_m(host) < _PART_GAP_M)


def _halves(pieces: dict[int, Piece], contacts: Contacts) -> list[tuple[int, int]]:
    """Find the flat-sided objects that show to the left and to the right of something in front of them."""
    flat_sided = {n for n, p in pieces.items() if p.grounded and p.bend > _ROUND_BEND}
    halves: list[tuple[int, int]] = []
    for number, front in pieces.items():
        hidden = [
            n for n in contacts[number] if n in flat_sided and pieces[n].mean.depth_m > front.mean.depth_m
        ]
        halves += [
            (a, b)
            for a, b in permutations(hidden, 2)
            if pieces[a].high.column < front.mean.column < pieces[b].low.column
            and abs(pieces[a].high.height_m - pieces[b].high.height_m) < _SAME_HEIGHT_M / 2
            and pieces[a].gap_m(pieces[b]) < 2 * front.width_m
            and math.dist(pieces[a].rgb, pieces[b].rgb) < _SAME_COLOUR
        ]
    return halves


def _heaps(pieces: dict[int, Piece], contacts: Contacts) -> list[list[int]]:
    """Gather the pieces that touch, directly or through others."""
    heaps, left = [], dict(pieces)
    while left:
        heap = [left.popitem()[0]]
        for number in heap:
            for n, contact in contacts[number].items():
                if n in left and (contact.touching or pieces[n].gap_m(pieces[number]) < _PART_GAP_M):
                    heap.append(n)
                    del left[n]
        heaps.append(heap)
    return heaps


def _is_one_object(heap: list[Piece]) -> bool:
    """Say whether a heap is small, with nothing set on a level top and no round things side by side."""
    return sum(piece.area_m2 for piece in heap) < _ONE_OBJECT_M2 and not any(
        _is_set_on(a, b)
        or (_stands_round(a) and _stands_round(b) and a.in_line(b) < _SIDE_BY_SIDE_ALIGNED_SHARE)
        for a, b in permutations(heap, 2)
    )


def _is_set_on(piece: Piece, base: Piece) -> bool:
    return (
        piece.low.height_m > base.high.height_m - _SAME_HEIGHT_M
        and base.mean.height_m > _LEVEL_TOP_SHARE * base.high.height_m
        and _ONE_OBJECT_M2 / 10 < piece.area_m2 < base.area_m2 / 2
    )


def _stands_round(piece: Piece) -> bool:
    """Say whether a piece is the whole front of a can or a fruit, and not one side of a mug's handle."""
    turn = -piece.bend * (piece.high.column - piece.low.column + 1) / REACH_CELLS
    return (
        piece.grounded
        and turn > _WHOLE_FRONT_RAD
        and piece.inner_share > _ROUND_INNER_SHARE
        and not piece.is_slender
        and piece.high.height_m > _LOWEST_ROUND_M
    )
