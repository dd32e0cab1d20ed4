"""Random scenes: objects on tables, floors, shelves and belts, in bins, or held up. The floor is z = 0."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise, product
from random import Random

import numpy as np

from smtl_perception.arrays import Array
from tools.clutter import objects
from tools.clutter.materials import Material, finish, plain, wall
from tools.clutter.objects import FLAT_OBJECTS, SOLID_OBJECTS, between, random_object
from tools.clutter.solids import BALL, CYLINDER, Solid, bounds, moved, rod, rotation, upright


@dataclass
class Scene:
    """Solids, and a camera that looks at `target` along the world's y axis, before its own turns."""

    rng: Random
    # Without colours, depth must tell everything, so there are no flat objects.
    is_grey: bool
    solids: list[Solid] = field(default_factory=list)
    target: Array = field(default_factory=lambda: np.zeros(3))
    distance_m: float = 1.0
    pitch_deg: float = 40.0
    yaw_deg: float = 0.0
    placed: list[tuple[Array, Array]] = field(default_factory=list)

    def any_object(self) -> list[Solid]:
        """Make an object that can be seen in this scene."""
        return random_object(self.rng, SOLID_OBJECTS if self.is_grey else SOLID_OBJECTS | FLAT_OBJECTS)

    def add_object(self, solids: list[Solid], base: Array) -> None:
        """Add an object with the middle of its underside at `base`."""
        low, high = bounds(solids)
        shift = base - ((low[0] + high[0]) / 2, (low[1] + high[1]) / 2, low[2])
        self.placed.append((low + shift, high + shift))
        self.solids += [replace(x, centre=x.centre + shift, instance=len(self.placed)) for x in solids]

    def scatter(self, count: int, low: Array, high: Array, *, crowding: float) -> None:
        """Stand objects in a box of space. With `crowding`, they touch, lean and are stacked more often."""
        rng, previous = self.rng, None
        for _ in range(count):
            solids = previous if previous and rng.random() < 0.08 else self.any_object()
            previous, yaw = solids, rng.uniform(0, 2 * math.pi) * (rng.random() < 0.85)
            tilt = rng.uniform(0.15, 1.2) if self.placed and rng.random() < 0.15 * crowding else 0
            solids = moved(solids, rotation(2, yaw) @ rotation(0, tilt))
            size = np.subtract(*bounds(solids)[::-1])
            if (size < high - low).all() and (
                base := self._free_place(size, low, high, crowding)
            ) is not None:
                self.add_object(solids, base)

    def _free_place(self, size: Array, low: Array, high: Array, crowding: float) -> Array | None:
        rng, half = self.rng, size[:2] / 2
        near = [(a, b) for a, b in self.placed if low[2] - 0.01 < a[2] < high[2]]
        for _ in range(6):
            base = np.array([*map(rng.uniform, low[:2] + half, high[:2] - half), low[2]])
            if near and rng.random() < crowding:
                other_low, other_high = rng.choice(near)
                middle, reach = (other_low + other_high) / 2, (other_high - other_low)[:2] / 2
                if rng.random() < 0.35 and other_high[2] - low[2] < 0.2 and reach.prod() > 0.4 * half.prod():
                    base = np.array(
                        [*(middle[:2] + reach * (rng.gauss(0, 0.25), rng.gauss(0, 0.25))), other_high[2]]
                    )
                else:
                    way = np.array([rng.gauss(0, 1), rng.gauss(0, 1)])
                    base[:2] = middle[:2] + (reach + half) * way / np.abs(way).max() * rng.uniform(0.78, 1.05)
            # The boxes round turned objects are loose, so they may overlap a little.
            own_low, own_high = base - (*(0.55 * half), -0.005), base + (*(0.55 * half), size[2])
            is_inside = (base[:2] > low[:2] + half / 2).all() and (base[:2] < high[:2] - half / 2).all()
            if (
                is_inside
                and own_high[2] < high[2]
                and not any((own_low < b).all() and (a < own_high).all() for a, b in near)
            ):
                return base
        return None


def random_scene(rng: Random) -> Scene:
    """Make one scene."""
    scene = Scene(rng, is_grey=rng.random() < 0.12)
    scene.solids.append(upright((30, 30, 0.1), finish(rng, 0.3), (0, 0, -0.1)))
    (build,) = rng.choices((_table, _floor, _shelves, _bin, _belt, _held, _room), (50, 8, 17, 12, 4, 4, 5))
    build(scene)
    return scene


def robot_parts(rng: Random) -> list[Solid]:
    """Return a gripper or a housing that reaches in at the picture's edge, in the optical frame."""
    material, depth_m, way = plain(rng), rng.uniform(0.12, 0.5), rng.uniform(0, 2 * math.pi)
    size = depth_m * between(rng, 0.1, 0.4), depth_m * between(rng, 0.1, 0.4), depth_m * 0.1
    edge = np.array([math.cos(way), math.sin(way)])
    x, y = depth_m * edge / np.abs(edge).max() * (0.55, 0.42)
    return [upright(size, material, (side * x, y, depth_m)) for side in rng.choice(((1,), (1, -1)))]


def _table(scene: Scene) -> None:
    rng = scene.rng
    width, depth, height = between(rng, 0.7, 2.4), between(rng, 0.5, 1.5), rng.uniform(0.35, 0.95)
    is_round = rng.random() < 0.1
    scene.solids += _table_solids(rng, (width, width if is_round else depth, height), is_round=is_round)
    scene.distance_m, scene.yaw_deg = between(rng, 0.5, 1.4), rng.gauss(0, 35)
    scene.pitch_deg = rng.uniform(18, 62) if rng.random() < 0.85 else rng.uniform(5, 90)
    half = np.array([0.35 * width] * 2 if is_round else [width / 2, depth / 2])
    scene.target = np.array([*(half * (rng.uniform(-0.5, 0.5), rng.uniform(-0.5, 0.5))), height + 0.03])
    reach = scene.distance_m * rng.uniform(0.25, 0.7)
    low, high = np.maximum(-half, scene.target[:2] - reach), np.minimum(half, scene.target[:2] + reach)
    count = rng.choice((0, 1, 3, 5, 6, 8, 10, 12, 14, 17, 20, 24))
    scene.scatter(
        count, np.append(low, height), np.append(high, height + 0.7), crowding=rng.choice((0, 0.2, 0.5, 0.9))
    )
    _clutter_that_is_no_object(scene, half, height)
    _surroundings(scene, half)


def _table_solids(rng: Random, size: tuple[float, float, float], *, is_round: bool = False) -> list[Solid]:
    (width, depth, height), top, thickness = size, finish(rng), rng.uniform(0.015, 0.06)
    solids = [
        upright((width, depth, thickness), top, (0, 0, height - thickness), CYLINDER if is_round else None)
    ]
    frame, leg_m, inset = rng.choice((top, finish(rng))), rng.uniform(0.025, 0.08), 0.3 if is_round else 0.45
    if rng.random() < 0.2:
        return [*solids, upright((2 * inset * width, 2 * inset * depth, height - thickness), frame)]
    legs = product((-inset * width, inset * width), (-inset * depth, inset * depth))
    profile = rng.choice((None, CYLINDER))
    return solids + [upright((leg_m, leg_m, height - thickness), frame, (x, y, 0), profile) for x, y in legs]


def _clutter_that_is_no_object(scene: Scene, half: Array, height: float) -> None:
    """Add seams and cables."""
    rng = scene.rng
    if rng.random() < 0.2:
        seam = Material((rng.uniform(0.05, 0.5),) * 3)
        scene.solids.append(
            upright(
                (2 * half[0], between(rng, 0.001, 0.005), 0.0005),
                seam,
                (0, rng.uniform(-1, 1) * half[1], height),
            )
        )
    if rng.random() < 0.15 and scene.placed:
        heading, points = (
            rng.uniform(0, 7),
            [np.append(np.mean(rng.choice(scene.placed), axis=0)[:2], height + 0.002)],
        )
        for _ in range(7):
            heading += rng.gauss(0, 0.4)
            points.append(points[-1] + (0.08 * math.cos(heading), 0.08 * math.sin(heading), 0))
        scene.solids += [rod(a, b, 0.002, Material((0.05,) * 3)) for a, b in pairwise(points)]


def _surroundings(scene: Scene, half: Array) -> None:
    """Add walls, which may touch what is in the middle, and furniture round it."""
    rng, material = scene.rng, wall(scene.rng)
    for turn, extent in ((0, half[1]), (1, half[0]), (-1, half[0])):
        is_towards_camera = turn * scene.yaw_deg < 0
        gap = rng.choice((0, 0.1, 1, 2, 3)) * rng.random() + 2.5 * is_towards_camera
        solids = [
            upright((14, 0.1, 3), rng.choice((material, material, wall(rng))), (0, extent + gap + 0.05, 0))
        ]
        for _ in range(rng.randint(0, 2)):
            # A sill, a frame, a skirting board or a cabinet.
            size = rng.uniform(0.7, 3), between(rng, 0.02, 0.3), between(rng, 0.04, 1.2)
            solids.append(
                upright(
                    size,
                    wall(rng),
                    (
                        rng.uniform(-1, 1),
                        extent + gap + max(0, size[1] / 2 - gap),
                        rng.choice((0, rng.uniform(0.7, 1.5))),
                    ),
                )
            )
        scene.solids += moved(solids, rotation(2, turn * math.pi / 2))
    for _ in range(rng.randint(0, 4)):
        way = rng.uniform(-0.3, math.pi + 0.3)
        direction = np.array([math.cos(way), math.sin(way)])
        place = direction / np.abs(direction).max() * (half + rng.uniform(0.35, 1.5))
        scene.solids += moved(_furniture(rng), rotation(2, rng.uniform(0, 7)), np.append(place, 0))


def _furniture(rng: Random) -> list[Solid]:
    material, choice = finish(rng), rng.randrange(5)
    if choice == 0:
        return [upright((rng.uniform(0.5, 1), rng.uniform(0.4, 0.7), rng.uniform(0.7, 1.9)), wall(rng))]
    if choice == 1:
        return _table_solids(rng, (rng.uniform(0.7, 1.2), 0.6, rng.uniform(0.4, 0.8)))
    if choice == 2:
        return _person(rng)
    back = upright((0.43, 0.05, rng.uniform(0.2, 0.5)), material, (0, 0.22, rng.uniform(0.45, 0.6)))
    if choice == 3:
        return [*_table_solids(rng, (0.45, 0.45, 0.45)), back]
    hub, frame = np.array([0, 0, 0.1]), plain(rng)
    feet = [np.array([0.3 * math.cos(a), 0.3 * math.sin(a), 0.05]) for a in np.arange(5) * 2 * math.pi / 5]
    star = [rod(hub, end, 0.022, frame) for end in (*feet, hub + (0, 0, 0.35))]
    wheels = [upright((0.06, 0.06, 0.06), frame, (x, y, 0), BALL) for x, y, _ in feet]
    return [*star, *wheels, upright((0.48, 0.48, 0.08), material, (0, 0, 0.42)), back]


def _person(rng: Random) -> list[Solid]:
    trousers, shirt = plain(rng), plain(rng)
    legs = [upright((0.15, 0.17, 0.9), trousers, (x, 0, 0), CYLINDER) for x in (-0.1, 0.1)]
    return [
        *legs,
        upright((0.45, 0.26, 0.65), shirt, (0, 0, 0.85), CYLINDER),
        upright((0.17, 0.2, 0.24), _skin(rng), (0, 0, 1.5), BALL),
    ]


def _skin(rng: Random) -> Material:
    tone = rng.uniform(0.3, 0.95)
    return Material((tone, 0.72 * tone, 0.6 * tone))


def _floor(scene: Scene) -> None:
    rng = scene.rng
    scene.distance_m, scene.yaw_deg = between(rng, 0.7, 2.3), rng.gauss(0, 30)
    scene.pitch_deg = rng.uniform(15, 90) if rng.random() < 0.6 else rng.uniform(80, 90)
    half = np.full(2, 0.5 * scene.distance_m)
    for _ in range(rng.choice((0, 1, 1))):
        turn = rotation(2, rng.choice((0, rng.uniform(0, 7))))
        scene.add_object(
            moved(objects.carton(rng), turn), np.array([rng.gauss(0, 0.15), rng.gauss(0, 0.15), 0])
        )
    scene.scatter(rng.choice((0, 0, 2, 5, 9)), np.append(-half, 0), np.append(half, 0.7), crowding=0.2)
    _surroundings(scene, half)


def _shelves(scene: Scene) -> None:
    rng, material = scene.rng, finish(scene.rng, 0)
    cell = np.array([between(rng, 0.25, 1.1), rng.uniform(0.25, 0.5), rng.uniform(0.22, 0.45)])
    columns, board_m, base = (
        rng.choice((1, 3)) if cell[0] > 0.5 else 3,
        between(rng, 0.004, 0.03),
        rng.uniform(0.05, 0.7),
    )
    sides, boards, back = (rng.choice((material, material, finish(rng, 0))) for _ in range(3))
    width, lip_m, post_m = columns * cell[0], rng.choice((0, 0, 0.025, 0.04)), rng.choice((0, 0, 0.04))
    scene.solids.append(
        upright((width, 0.02, base + 3 * cell[2]), back, (0, cell[1] / 2 + rng.choice((0.01, 0.01, 0.3)), 0))
    )
    for x in (np.arange(columns + 1) - columns / 2) * cell[0]:
        scene.solids.append(upright((board_m, cell[1], base + 3 * cell[2]), sides, (x, 0, 0)))
        scene.solids += [upright((post_m, 0.02, base + 3 * cell[2]), boards, (x, -cell[1] / 2, 0))] * (
            post_m > 0
        )
    for level in range(4):
        z = base + level * cell[2]
        scene.solids.append(upright((width, cell[1], board_m), boards, (0, 0, z - board_m)))
        scene.solids += [upright((width, 0.004, 2 * lip_m), boards, (0, -cell[1] / 2, z - 1.3 * lip_m))] * (
            lip_m > 0
        )
        for column in range(columns * (level < 3)):
            low = np.array([(column - columns / 2) * cell[0] + board_m, -cell[1] / 2, z])
            _fill_shelf(scene, low, low + cell - (2 * board_m, 0, board_m))
    scene.target = np.array([rng.gauss(0, 0.05), 0, base + rng.uniform(1.1, 1.6) * cell[2]])
    scene.distance_m = cell[1] / 2 + (between(rng, 0.25, 0.6) if cell[0] < 0.45 else between(rng, 0.5, 1.5))
    scene.pitch_deg, scene.yaw_deg = rng.uniform(-8, 32), rng.gauss(0, 14)
    scene.solids.append(upright((14, 0.1, 3), wall(rng), (0, cell[1] / 2 + 0.4, 0)))


def _fill_shelf(scene: Scene, low: Array, high: Array) -> None:
    rng = scene.rng
    for side, wall_x in ((-1, low[0]), (1, high[0])):
        if rng.random() < 0.35:
            # A book or a packet that leans against the side.
            size = between(rng, 0.008, 0.05), rng.uniform(0.1, 0.22), (high - low)[2] * rng.uniform(0.5, 0.9)
            solids = moved(
                [replace(objects.box(rng)[0], axes=np.diag(size) / 2)],
                rotation(1, side * rng.uniform(0, 0.4)),
            )
            reach = bounds(solids)[1][0] - bounds(solids)[0][0]
            scene.add_object(
                solids,
                np.array([wall_x - side * reach / 2, low[1] + size[1] / 2 + rng.uniform(0, 0.06), low[2]]),
            )
    scene.scatter(rng.randint(0, round(2 + 8 * (high - low)[0])), low, high, crowding=0.3)


def _bin(scene: Scene) -> None:
    rng, material = scene.rng, finish(scene.rng, 0)
    width, height, floor_z = rng.uniform(0.42, 0.8), rng.uniform(0.08, 0.3), rng.choice((0.0, 0.7))
    half, flare, rim_m = (
        np.array([width, width * rng.uniform(0.6, 0.9)]) / 2,
        rng.choice((0, rng.uniform(0, 0.5))),
        between(rng, 0.005, 0.04),
    )
    scene.solids += (
        _table_solids(rng, (rng.uniform(0.9, 2), rng.uniform(0.7, 1.2), floor_z)) if floor_z else []
    )
    scene.solids.append(upright((2 * half[0], 2 * half[1], 0.005), material, (0, 0, floor_z)))
    for quarter in range(4):
        length = 2 * (half[quarter % 2] + height * math.sin(flare))
        side = [
            upright((length, 0.006, height), material),
            upright((length + 2 * rim_m, rim_m, 0.01), material, (0, rim_m / 2, height)),
        ]
        side = moved(side, rotation(0, -flare), np.array([0, half[1 - quarter % 2], floor_z]))
        scene.solids += moved(side, rotation(2, quarter * math.pi / 2))
    spread = rng.uniform(0.5, 1)
    for _ in range(rng.choice((0, 2, 5, 8, 12, 16, 22))):
        tilt = rng.gauss(0, 0.35) + rng.choice((0, math.pi / 2))
        solids = scene.any_object()
        size = np.subtract(*bounds(solids)[::-1])
        tilt = tilt if size[2] > size[:2].min() else rng.gauss(0, 0.3)
        solids = moved(solids, rotation(2, rng.uniform(0, 7)) @ rotation(0, tilt))
        size = np.subtract(*bounds(solids)[::-1])
        if (size[:2] < 1.3 * half).all():
            place = (half - size[:2] / 2) * (rng.uniform(-spread, spread), rng.uniform(-spread, spread))
            under = [
                0.3 * a[2] + 0.7 * b[2] for a, b in scene.placed if ((a[:2] < place) & (place < b[:2])).all()
            ]
            scene.add_object(
                solids, np.append(place, min(max(under, default=floor_z + 0.005), floor_z + 0.15))
            )
    scene.target = np.array([rng.gauss(0, 0.04), rng.gauss(0, 0.04), floor_z])
    scene.distance_m, scene.yaw_deg = height + width * rng.uniform(0.6, 1.8), rng.gauss(0, 15)
    scene.pitch_deg = 90 - abs(rng.gauss(0, 17))


def _belt(scene: Scene) -> None:
    rng = scene.rng
    width, height = rng.uniform(0.22, 0.8), rng.uniform(0.4, 1)
    scene.solids.append(upright((7, width, 0.1), finish(rng, 0), (0, 0, height - 0.1)))
    rail = upright((7, 0.025, 0.1 + rng.uniform(0, 0.05)), finish(rng, 0), (0, width / 2, height - 0.1))
    scene.solids += [rail, *moved([rail], rotation(2, math.pi))] * (rng.random() < 0.4)
    low = np.array([-0.6, -width / 2, height])
    scene.scatter(rng.randint(0, 8), low, np.array([0.6, width / 2, height + 0.5]), crowding=0.1)
    scene.target, scene.distance_m = np.array([0, rng.gauss(0, 0.05), height]), rng.uniform(0.6, 1.6)
    scene.pitch_deg, scene.yaw_deg = 90 - abs(rng.gauss(0, 12)), rng.choice((0, 90)) + rng.gauss(0, 8)


def _held(scene: Scene) -> None:
    rng = scene.rng
    _room(scene)
    scene.distance_m, scene.pitch_deg = rng.uniform(0.35, 1), rng.uniform(-10, 25)
    scene.target = np.array([0, -0.5, 1.15])
    solids = moved(
        random_object(rng, SOLID_OBJECTS), rotation(2, rng.uniform(0, 7)) @ rotation(0, rng.gauss(0, 0.3))
    )
    scene.add_object(solids, scene.target + (rng.gauss(0, 0.06), 0, rng.gauss(-0.05, 0.04)))
    (low, high), way = scene.placed[-1], rng.gauss(-math.pi / 2, 1)
    direction = np.array([math.cos(way), rng.uniform(0, 0.9), math.sin(way)])
    hand, skin = (low + high) / 2 + direction * (high - low) * 0.5 + (0, 0.03, 0), _skin(rng)
    scene.solids.append(rod(hand - 0.04 * direction, hand + 0.08 * direction, 0.04, skin, BALL))
    scene.solids.append(
        rod(
            hand + 0.04 * direction,
            hand + 0.7 * direction,
            rng.uniform(0.02, 0.042),
            rng.choice((skin, plain(rng))),
        )
    )
    scene.solids += moved(_person(rng), shift=np.array([rng.gauss(0, 0.25), rng.uniform(-0.1, 0.2), 0])) * (
        rng.random() < 0.5
    )


def _room(scene: Scene) -> None:
    rng = scene.rng
    scene.target, scene.distance_m = np.array([0, 0, rng.uniform(0.3, 1.3)]), rng.uniform(0.7, 2.5)
    scene.pitch_deg, scene.yaw_deg = rng.uniform(-12, 25), rng.gauss(0, 25)
    scene.solids.append(upright((14, 14, 0.1), finish(rng), (0, 0, rng.uniform(2.3, 2.9))))
    _surroundings(scene, np.array([rng.uniform(0.5, 1.2), rng.uniform(0.3, 1)]))
