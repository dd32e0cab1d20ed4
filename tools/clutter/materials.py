"""Random colours and textures. Photos of rooms stand in for print and for far backgrounds."""

import colorsys
from pathlib import Path
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from smtl_perception.arrays import Array

TEXTURE_PX = 128
# The bank holds this many textures of each sort, in this order.
_EACH = 256
_PHOTO, _LABEL, _GRAIN, _PATTERN = range(4)


class Material(NamedTuple):
    """A surface's colour is `colour * (1 + contrast * (2 * texture - 1))`."""

    colour: tuple[float, float, float]
    texture: int = 0
    contrast: float = 0.0
    # The side of one tile of the texture. With 0, one tile covers each face.
    tile_m: float = 0.0
    gloss: float = 0.0
    # How much of the depth camera's light comes back.
    reflectance: float = 1.0


def plain(rng: Random) -> Material:
    """Return an object's material of one colour: vivid, black, white or anything."""
    choice, saturation, value = rng.random(), rng.uniform(0.3, 1), rng.uniform(0.25, 1)
    if choice < 0.18:
        saturation, value = rng.uniform(0, 0.4), rng.uniform(0.03, 0.2)
    elif choice < 0.42:
        saturation, value = rng.uniform(0, 0.15), rng.uniform(0.4, 1)
    is_lost = rng.random() < (0.4 if value < 0.2 else 0.1)
    return Material(
        colorsys.hsv_to_rgb(rng.random(), saturation, value),
        _texture(rng, _GRAIN),
        rng.uniform(0, 0.25),
        gloss=rng.random() ** 3,
        reflectance=rng.uniform(0, 0.5) if is_lost else 1.0,
    )


def printed(rng: Random, share: float = 0.7) -> Material:
    """Return packaging or, in the other cases, a plain material."""
    material = plain(rng)
    if rng.random() > share:
        return material
    texture = _texture(rng, rng.choice((_PHOTO, _LABEL, _LABEL)))
    colour = (0.5, 0.5, 0.5) if rng.random() < 0.7 else material.colour
    return material._replace(colour=colour, texture=texture, contrast=rng.uniform(0.6, 1))


def finish(rng: Random, patterned: float = 0.12) -> Material:
    """Return the wood, paint, carpet or cloth of furniture or of a floor."""
    is_wood = rng.random() < 0.4
    hue = rng.uniform(0.02, 0.13) if is_wood else rng.random()
    saturation = rng.uniform(0.15, 0.7) if is_wood else 0.8 * rng.random() ** 2.5
    colour = colorsys.hsv_to_rgb(hue, saturation, rng.uniform(0.08, 0.95))
    sort = _PATTERN if rng.random() < patterned else _GRAIN
    contrast = rng.uniform(0.1, 0.9) if sort == _PATTERN else 0.7 * rng.random() ** 2
    reflectance = rng.uniform(0.1, 0.7) if rng.random() < 0.15 else 1.0
    return Material(
        colour, _texture(rng, sort), contrast, rng.uniform(0.25, 1.5), rng.random() ** 3, reflectance
    )


def wall(rng: Random) -> Material:
    """Return a wall, which may be covered by a photo."""
    if rng.random() < 0.35:
        return Material((0.5, 0.5, 0.5), _texture(rng, _PHOTO), rng.uniform(0.5, 1), rng.uniform(0.8, 3))
    return finish(rng, 0.25)


def texture_bank(photos: list[Path], seed: int) -> Array:
    """Return every texture as uint8, in the order that materials number them."""
    rng = np.random.default_rng(seed)
    pictures = [_photo(rng, photos[index]) for index in rng.integers(len(photos), size=_EACH)]
    labels = [_label(rng, picture) for picture in pictures]
    grey = [make(rng) for make in (_grain, _pattern) for _ in range(_EACH)]
    return np.array([*pictures, *labels, *(np.dstack([x.clip(0, 255)] * 3) for x in grey)], np.uint8)


def _texture(rng: Random, sort: int) -> int:
    return sort * _EACH + rng.randrange(_EACH)


def _photo(rng: np.random.Generator, file: Path) -> Array:
    photo = np.asarray(cv2.imread(str(file)))[8:-8, 8:-8, ::-1]
    side = rng.integers(min(photo.shape[:2]) // 3, min(photo.shape[:2]))
    top, left = (rng.integers(length - side) for length in photo.shape[:2])
    crop = photo[top : top + side, left : left + side]
    return cv2.resize(crop, (TEXTURE_PX, TEXTURE_PX), interpolation=cv2.INTER_AREA)


def _label(rng: np.random.Generator, photo: Array) -> Array:
    def colour() -> list[int]:
        grey = rng.choice([10, 240])
        return [int(x) for x in (rng.integers(0, 256, 3) if rng.random() < 0.65 else [grey] * 3)]

    label = np.full_like(photo, colour())
    for _ in range(rng.integers(1, 7)):
        x, y, width, height = rng.integers((0, 0, 8, 8), (TEXTURE_PX, TEXTURE_PX, 60, 60)).tolist()
        choice = rng.integers(5)
        if choice == 0:
            label[y : y + height] = colour()
        elif choice == 1:
            label[y : y + height, x : x + width] = photo[y : y + height, x : x + width]
        elif choice == 2:
            cv2.ellipse(label, (x, y), (width // 2, height // 2), 0, 0, 360, colour(), -1)
        else:
            word = "".join(map(chr, rng.integers(65, 91, 6)))
            cv2.putText(
                label, word, (x // 3, y), cv2.FONT_HERSHEY_SIMPLEX, height / 45, colour(), 1 + width // 15
            )
    return label


def _grain(rng: np.random.Generator) -> Array:
    """Streaks or speckles, of several sizes."""
    stretch = rng.choice([1, 1, 6, 20])
    total = np.zeros((TEXTURE_PX, TEXTURE_PX))
    for cells in (4, 12, 40, 128):
        noise = rng.normal(0, rng.random(), (cells, max(2, cells // stretch)))
        total += cv2.resize(noise, total.shape, interpolation=cv2.INTER_CUBIC)
    return np.asarray(128 + 35 * total / total.std())


def _pattern(rng: np.random.Generator) -> Array:
    """Stripes, checks, tiles or planks."""
    period = rng.choice([4, 8, 16, 32, 64, 128])
    bands = (np.arange(TEXTURE_PX) % period < rng.choice([1, 2, period // 2])).astype(float)
    across = rng.choice([0, 1]) * bands[:, None]
    lines = rng.choice([np.maximum(bands, across), (bands + across) / 2, np.abs(bands - across)])
    return np.asarray(128 + rng.choice([-1, 1]) * 200 * (lines - lines.mean()) + 0.3 * (_grain(rng) - 128))
