"""Render the four data sets and write their files."""

import csv
import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from itertools import cycle, islice
from pathlib import Path

import cv2
from numpy.random import Generator, default_rng

from .camera import Camera, Pose
from .layout import ROOMS, TAUGHT_ROOMS, Placement, Room, build_flat, lay_table
from .lighting import DAY, EVENING, Light, random_light
from .objects import LABELS
from .renderer import Frame, Renderer, open_renderer
from .routes import day_drive, evening_drive, room_view, table_view
from .shapes import Array

DAY_FRAMES, DAY_RATE_HZ = 300, 5
EVENING_FRAMES, EVENING_RATE_HZ = 150, 6
VIEWS_PER_ROOM, TRAIN_FLATS, TEST_FLATS = 13, 6, 2
ARRANGEMENTS, VIEWS_PER_ARRANGEMENT = 204, 3
WELL_VISIBLE = 0.85
MIN_WIDTH_PX = 64


def write_jpeg(path: Path, rgb: Array) -> None:
    """Save a picture."""
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 85])
    path.write_bytes(jpeg.tobytes())


class _Folder:
    """One data set: its pictures and its labels.csv."""

    def __init__(self, path: Path, camera: Camera, png_level: int = 1) -> None:
        self.path, self._png_level = path, png_level
        self._intrinsics = {
            "fx": camera.focal_px,
            "fy": camera.focal_px,
            "cx": camera.cx_px,
            "cy": camera.cy_px,
        }
        self._rows: list[dict[str, object]] = []
        self._frames = 0
        for stream in ("rgb", "depth"):
            (path / stream).mkdir(parents=True, exist_ok=True)

    def add(self, frame: Frame, rows: Sequence[dict[str, object]]) -> None:
        """Write a frame's pictures and keep the rows that describe it."""
        image, depth = f"rgb/{self._frames:05d}.jpg", f"depth/{self._frames:05d}.png"
        _, png = cv2.imencode(".png", frame.depth_mm, [cv2.IMWRITE_PNG_COMPRESSION, self._png_level])
        write_jpeg(self.path / image, frame.rgb)
        (self.path / depth).write_bytes(png.tobytes())
        self._rows += [{"image": image, "depth": depth, **row, **self._intrinsics} for row in rows]
        self._frames += 1

    def finish(self) -> int:
        """Write labels.csv and return its number of rows."""
        with (self.path / "labels.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(self._rows[0]), lineterminator="\n")
            writer.writeheader()
            writer.writerows(self._rows)
        return len(self._rows)


def shuffled_labels(rng: Generator) -> list[str]:
    """Return the objects' labels in a random order."""
    return [LABELS[index] for index in rng.permutation(len(LABELS))]


def _lay_tables(rooms: Sequence[Room], rng: Generator) -> list[Placement]:
    """Deal objects from one shuffled cycle, so that a drive meets every class."""
    deck = cycle(shuffled_labels(rng))
    hands = [list(islice(deck, count)) for count in (3, 3, 2, 3, 3)]
    return [placement for room in rooms for placement in lay_table(room, hands[room.index], rng)]


def _record_drive(
    folder: _Folder, renderer: Renderer, poses: Sequence[Pose], light: Light, rate_hz: int
) -> str:
    """Add a drive to a folder and return its truth as JSON lines."""
    truth = ""
    for index, pose in enumerate(poses):
        frame, time_s = renderer.render(pose, light), round(index / rate_hz, 4)
        folder.add(frame, [{"label": frame.room.place, "time": time_s}])
        line = {"time": time_s, "place": frame.room.place, "scene": frame.room.scene}
        truth += (
            json.dumps({**line, "objects": [asdict(object_truth) for object_truth in frame.objects]}) + "\n"
        )
    return truth


def _record_rooms(folder: _Folder, renderer: Renderer, flat: int, views: int, rng: Generator) -> None:
    split = "train" if flat < TRAIN_FLATS else "test"
    # The demo's own GuestRoom stays out of every training set.
    for room in ROOMS if flat else TAUGHT_ROOMS:
        for _ in range(views):
            renderer.place(lay_table(room, shuffled_labels(rng)[: rng.integers(2, 4)], rng))
            frame = renderer.render(room_view(room, rng), random_light(rng))
            folder.add(frame, [{"label": room.scene, "split": split, "group": f"flat{flat}-{room.place}"}])


def _record_tables(folder: _Folder, renderer: Renderer, arrangements: int, rng: Generator) -> None:
    decks: dict[str, list[str]] = {"train": [], "test": []}
    for index in range(arrangements):
        room = TAUGHT_ROOMS[index % len(TAUGHT_ROOMS)]
        split = "test" if index % 7 == 3 else "train"
        # Each split uses up a shuffled deck before the next, so even a small one holds every class.
        deck = decks[split] or shuffled_labels(rng)
        decks[split] = deck[3:]
        renderer.place(lay_table(room, deck[:3], rng))
        for _ in range(VIEWS_PER_ARRANGEMENT):
            frame = renderer.render(table_view(room, rng), random_light(rng))
            rows: list[dict[str, object]] = [
                {"label": object_truth.label, "split": split, "group": f"arrangement{index:03d}"}
                | dict(zip(("qx", "qy", "qz", "qw"), object_truth.quaternion_xyzw, strict=True))
                | dict(zip(("x0", "y0", "x1", "y1"), object_truth.box, strict=True))
                for object_truth in frame.objects
                if object_truth.visible >= WELL_VISIBLE
            ]
            if rows:
                folder.add(frame, rows)


def check_options(seed: int, amount: float, width_px: int) -> None:
    """Raise ValueError for options that nothing can be rendered with."""
    if seed < 0:
        raise ValueError(f"seed must be 0 or more, not {seed}")
    if not 0 < amount < math.inf:
        raise ValueError(f"amount must be a number above 0, not {amount}")
    if width_px < MIN_WIDTH_PX or width_px % 4:
        raise ValueError(f"width must be a multiple of 4 and at least {MIN_WIDTH_PX}, not {width_px}")


def generate(out: Path | str, *, seed: int = 0, amount: float = 1.0, width_px: int = 480) -> dict[str, int]:
    """Write places/, scenes/, objects/ and evening/ under `out`, and return each one's number of rows."""
    check_options(seed, amount, width_px)

    def scaled(count: int, least: int) -> int:
        return max(round(count * amount), least)

    camera = Camera(width_px)
    places, scenes, objects = (_Folder(Path(out, name), camera) for name in ("places", "scenes", "objects"))
    # The evening drive ships in a bag, so its size is worth slower compression.
    evening = _Folder(Path(out, "evening"), camera, png_level=8)
    # With a stream each, `amount` changes neither the flats nor what the drives see.
    drives, tables, views, *flats = (default_rng([seed, n]) for n in range(3 + TRAIN_FLATS + TEST_FLATS))
    with open_renderer(build_flat(flats[0]), camera) as renderer:
        renderer.place(_lay_tables(TAUGHT_ROOMS, drives))
        _record_drive(places, renderer, day_drive(scaled(DAY_FRAMES, 12)), DAY, DAY_RATE_HZ)
        _record_tables(objects, renderer, scaled(ARRANGEMENTS, 11), tables)
        _record_rooms(scenes, renderer, 0, scaled(VIEWS_PER_ROOM, 1), views)
        renderer.open_guest_room()
        renderer.place(_lay_tables(ROOMS, drives))
        poses = evening_drive(scaled(EVENING_FRAMES, 10))
        truth = _record_drive(evening, renderer, poses, EVENING, EVENING_RATE_HZ)
        (evening.path / "truth.jsonl").write_text(truth, encoding="utf-8")
    for index in range(1, len(flats)):
        with open_renderer(build_flat(flats[index]), camera) as renderer:
            _record_rooms(scenes, renderer, index, scaled(VIEWS_PER_ROOM, 1), views)
    return {folder.path.name: folder.finish() for folder in (places, scenes, objects, evening)}
