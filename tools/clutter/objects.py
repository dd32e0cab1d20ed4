"""Random household objects, each standing on z = 0 round the origin."""

import math
from collections.abc import Callable
from itertools import pairwise
from random import Random

import numpy as np

from tools.clutter.materials import plain, printed
from tools.clutter.solids import BALL, BOWL, CYLINDER, DOME, Solid, cone, moved, rod, rotation, upright

Maker = Callable[[Random], list[Solid]]


def between(rng: Random, low: float, high: float) -> float:
    """Draw a size, as often in each octave."""
    return low * float((high / low) ** rng.random())


def box(rng: Random) -> list[Solid]:
    """A packet or a tub, perhaps with a lid of another colour."""
    x, y, z = (between(rng, 0.035, 0.27) for _ in range(3))
    body = [upright((x, y, z), printed(rng))]
    return body + [upright((1.04 * x, 1.04 * y, 0.012), plain(rng), (0, 0, z))] * (rng.random() < 0.12)


def carton(rng: Random) -> list[Solid]:
    """A large box."""
    return [
        upright((rng.uniform(0.2, 0.58), rng.uniform(0.15, 0.45), rng.uniform(0.08, 0.4)), printed(rng, 0.3))
    ]


def book(rng: Random) -> list[Solid]:
    """A book, a phone or a keyboard, lying flat."""
    x, y, z = between(rng, 0.1, 0.42), between(rng, 0.06, 0.23), between(rng, 0.003, 0.05)
    cover = printed(rng)
    return [upright((x, y, z), rng.choice((cover, plain(rng)))), upright((x, y, 0.001), cover, (0, 0, z))]


def can(rng: Random) -> list[Solid]:
    """A can, a tube or a tin."""
    width, height = between(rng, 0.04, 0.17), between(rng, 0.04, 0.26)
    lid = upright((width, width, 0.004), plain(rng), (0, 0, height), CYLINDER)
    return [upright((width, width, height), printed(rng), profile=CYLINDER), lid]


def bottle(rng: Random) -> list[Solid]:
    """A round or flattened bottle with a cap."""
    x, height, neck, body = (
        between(rng, 0.04, 0.11),
        between(rng, 0.07, 0.2),
        rng.uniform(0.25, 0.6),
        printed(rng),
    )
    y, shoulder = x * rng.choice((1, 1, 0.6)), rng.uniform(0.01, 0.07)
    return [
        upright((x, y, height), body, profile=CYLINDER),
        upright((x, y, shoulder), rng.choice((body, plain(rng))), (0, 0, height), cone(1, neck)),
        upright((x * neck, x * neck, 0.025), plain(rng), (0, 0, height + shoulder), CYLINDER),
    ]


def cup(rng: Random) -> list[Solid]:
    """A cup, a mug or a jug."""
    scale, material = rng.choice((1, 1, 1, 1.7)), printed(rng, 0.3)
    width, height = scale * rng.uniform(0.06, 0.1), scale * rng.uniform(0.06, 0.13)
    body = upright((width, width, height), material, profile=cone(rng.uniform(0.6, 1), 1), has_lid=False)
    reach = rng.uniform(0.75, 1)
    handle = np.array([(0.45, 0, 0.85), (reach, 0, 0.75), (reach, 0, 0.4), (0.35, 0, 0.2)]) * (
        width,
        1,
        height,
    )
    return [body] + [rod(a, b, 0.007 * scale, material) for a, b in pairwise(handle)] * (rng.random() < 0.6)


def jug(rng: Random) -> list[Solid]:
    """A teapot, a kettle or a watering can, with a wide handle and a spout."""
    width, height, material, profile = (
        rng.uniform(0.09, 0.18),
        rng.uniform(0.1, 0.22),
        printed(rng, 0.1),
        rng.choice((None, CYLINDER)),
    )
    reach, radius = width / 2 + rng.uniform(0.04, 0.09), rng.uniform(0.005, 0.011)
    handle = np.array(
        [
            (0.3 * width, 0, 0.85 * height),
            (reach, 0, 0.85 * height),
            (reach, 0, 0.15 * height),
            (0.3 * width, 0, 0.15 * height),
        ]
    )
    spout = rod(
        np.array([-0.3 * width, 0, 0.3 * height]), np.array([-reach, 0, height]), 1.3 * radius, material
    )
    body = upright((width, width, height), material, profile=rng.choice((None, CYLINDER, BALL)))
    return [
        body,
        *(rod(a, b, radius, material, profile) for a, b in pairwise(handle)),
        *[spout] * (rng.random() < 0.6),
    ]


def dish(rng: Random) -> list[Solid]:
    """A bowl or a plate."""
    width, is_plate = rng.uniform(0.11, 0.28), rng.random() < 0.4
    height = rng.uniform(0.008, 0.025) if is_plate else width * rng.uniform(0.25, 0.5)
    profile = cone(0.65, 1) if is_plate else rng.choice((BOWL, cone(0.4, 1)))
    return [upright((width, width, height), printed(rng, 0.15), (0, 0, 0.002), profile, has_lid=False)]


def ball(rng: Random) -> list[Solid]:
    """A fruit, a ball, a mouse or a bag."""
    width, is_round = between(rng, 0.04, 0.16), rng.random() < 0.6
    size = (width, width, width) if is_round else (width * 1.5, width, width * rng.uniform(0.35, 1))
    return [upright(size, printed(rng, 0.2), profile=BALL)]


def cap(rng: Random) -> list[Solid]:
    """A dome with a brim."""
    width, material = rng.uniform(0.13, 0.2), printed(rng, 0.15)
    brim = upright(
        (width, 0.9 * width, 0.025), rng.choice((material, material, plain(rng))), (width / 2, 0, 0), DOME
    )
    return [upright((width, width, 0.6 * width), material, profile=DOME), brim]


def banana(rng: Random) -> list[Solid]:
    """A bent rod."""
    radius, bend_m, material = rng.uniform(0.01, 0.022), rng.uniform(0.05, 0.16), plain(rng)
    angles = np.linspace(-1, 1, 5) * rng.uniform(0.5, 1.2)
    points = np.column_stack([bend_m * np.sin(angles), bend_m * (np.cos(angles) - 1), np.full(5, radius)])
    return [rod(a - (b - a) / 6, b + (b - a) / 6, radius, material) for a, b in pairwise(points)]


def pen(rng: Random) -> list[Solid]:
    """A pen, a marker, a stapler or a torch, in two or three colours."""
    radius, length = between(rng, 0.004, 0.026), rng.uniform(0.11, 0.2)
    cuts = sorted([0, 1, *(rng.random() for _ in range(rng.randint(0, 2)))])
    profile = rng.choice((CYLINDER, CYLINDER, None))
    ends = [np.array([length * cut, 0, radius]) for cut in cuts]
    return [rod(a, b, radius * rng.uniform(0.85, 1.1), plain(rng), profile) for a, b in pairwise(ends)]


def cutlery(rng: Random) -> list[Solid]:
    """A fork, a knife or a spoon."""
    handle, length, head_m = plain(rng), rng.uniform(0.09, 0.14), rng.uniform(0.05, 0.1)
    head = rng.choice(
        (handle, plain(rng), plain(rng)._replace(colour=(rng.uniform(0.15, 0.9),) * 3, gloss=1))
    )
    return [
        upright((length, rng.uniform(0.007, 0.02), 0.006), handle, (-length / 2, 0, 0)),
        upright(
            (head_m, rng.uniform(0.015, 0.04), 0.005),
            head,
            (0.4 * head_m, 0, 0),
            rng.choice((None, CYLINDER)),
        ),
    ]


def scissors(rng: Random) -> list[Solid]:
    """Two crossed blades with a ring each."""
    blade, grip, opening, size = plain(rng), plain(rng), rng.uniform(0.1, 0.45), rng.uniform(0.7, 1.2)
    ring = [(-0.06 + 0.028 * math.cos(a), 0.014 * math.sin(a), 0.005) for a in np.linspace(0, 2 * math.pi, 5)]
    half = [rod(a, b, 0.0045, grip) for a, b in pairwise(size * np.array(ring))]
    half.append(upright((0.13 * size, 0.008, 0.004), blade, (0.03 * size, 0, 0)))
    return moved(half, rotation(2, opening)) + moved(half, rotation(2, -opening))


def screen(rng: Random) -> list[Solid]:
    """A laptop or a monitor."""
    case = plain(rng)._replace(colour=(between(rng, 0.03, 0.7),) * 3)
    glass = (
        case._replace(colour=(0.04,) * 3, reflectance=rng.random()) if rng.random() < 0.8 else printed(rng)
    )
    width, is_laptop = rng.uniform(0.28, 0.5), rng.random() < 0.5
    panel = [
        upright((width, 0.015, 0.62 * width), case),
        upright((0.93 * width, 0.002, 0.55 * width), glass, (0, -0.009, 0.01)),
    ]
    if is_laptop:
        keys = upright((0.85 * width, 0.3 * width, 0.002), glass, (0, -0.22 * width, 0.018))
        base = upright((width, 0.66 * width, 0.018), case, (0, -0.33 * width, 0))
        return [base, keys, *moved(panel, rotation(0, -rng.uniform(0, 0.6)))]
    stand = [
        upright((0.2, 0.16, 0.015), case, profile=rng.choice((None, CYLINDER))),
        upright((0.05, 0.03, 0.15), case),
    ]
    return stand + moved(panel, shift=np.array([0, -0.025, rng.uniform(0.04, 0.12)]))


def drill(rng: Random) -> list[Solid]:
    """A foot, a stalk and a head, as a drill, a lamp or a spray bottle has."""
    main, height = printed(rng, 0.2), rng.uniform(0.1, 0.22)
    first, second = (rng.choice((main, main, plain(rng))) for _ in range(2))
    top, profile = np.array([rng.uniform(-0.03, 0.03), 0, height]), rng.choice((None, CYLINDER))
    return [
        upright(
            (rng.uniform(0.06, 0.12), rng.uniform(0.05, 0.08), rng.uniform(0.015, 0.06)),
            first,
            profile=profile,
        ),
        rod(np.zeros(3), top, rng.uniform(0.012, 0.026), main, profile),
        rod(
            top - (0.05, 0, 0), top + (rng.uniform(0.05, 0.12), 0, 0), rng.uniform(0.02, 0.036), main, profile
        ),
        rod(top, top + (rng.uniform(0.08, 0.17), 0, 0), rng.uniform(0.008, 0.02), second),
    ]


def toy(rng: Random) -> list[Solid]:
    """A body with a few limbs."""
    size, main = between(rng, 0.04, 0.15), printed(rng, 0.2)
    sides = (size * rng.uniform(0.8, 1.5), size * rng.uniform(0.6, 1), size * rng.uniform(0.5, 1.2))
    parts = [upright(sides, main, profile=rng.choice((BALL, BALL, CYLINDER, None)))]
    for _ in range(rng.randint(1, 5)):
        way = np.array([rng.gauss(0, 1), rng.gauss(0, 1), abs(rng.gauss(0, 1))])
        end = parts[0].centre + way / np.linalg.norm(way) * size * rng.uniform(0.7, 1.2)
        material = main if rng.random() < 0.75 else plain(rng)
        parts.append(
            rod(
                parts[0].centre,
                end,
                size * rng.uniform(0.08, 0.35),
                material,
                rng.choice((BALL, CYLINDER, None)),
            )
        )
    return parts


# How common each is, and how often it lies on its side.
SOLID_OBJECTS: dict[Maker, tuple[float, float]] = {
    box: (22, 0), carton: (1.5, 0), can: (11, 0.2), bottle: (6, 0.2), cup: (8, 0.07), dish: (6, 0),
    ball: (9, 0), cap: (2, 0), banana: (2.5, 0), screen: (2.5, 0), drill: (4, 0.3), toy: (7, 0.1),
    jug: (2, 0),
}  # fmt: skip
FLAT_OBJECTS: dict[Maker, tuple[float, float]] = {
    book: (11, 0),
    pen: (11, 0),
    cutlery: (10, 0),
    scissors: (3, 0),
}


def random_object(rng: Random, makers: dict[Maker, tuple[float, float]]) -> list[Solid]:
    """Make one of some sorts of object, standing or on its side."""
    (maker,) = rng.choices(list(makers), [weight for weight, _ in makers.values()])
    solids = maker(rng)
    return moved(solids, rotation(0, math.pi / 2)) if rng.random() < makers[maker][1] else solids
