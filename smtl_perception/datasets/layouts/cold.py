"""The COsy Localization Database (COLD): runs of `std_cam` images, labelled by `localization/places.lst`."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from smtl_perception.datasets.files import normal_text, subfolders_of
from smtl_perception.datasets.files.text import data_lines
from smtl_perception.datasets.sample import Sample
from smtl_perception.errors import SmtlError

_CAMERA = "std_cam"
_PLACES = Path("localization", "places.lst")
_NAME = re.compile(r"t([0-9]{1,12}(?:\.[0-9]+)?)_x\S+\.jpe?g")
_log = logging.getLogger(__name__)


def read_cold(path: Path, *, need_images: bool = True) -> list[Sample] | None:
    """Read a run, or a folder of runs, in order of time; None for any other layout.

    Each of several runs is a group. A run with no list has empty labels.
    """
    own = path.parent if path.name == _CAMERA else path
    runs = {run: run / _PLACES for run in ([own] if _is_run(own) else filter(_is_run, subfolders_of(path)))}
    if path.is_file() and path.suffix.lower() == ".lst":
        runs = {path.absolute().parent.parent: path}
    drives = {run: frames for run, places in runs.items() if (frames := _run(run, places, need_images))}
    return [
        replace(sample, group=run.name) if len(drives) > 1 else sample
        for run in sorted(drives, key=lambda run: drives[run][0].time or 0)
        for sample in drives[run]
    ] or None


def _is_run(folder: Path) -> bool:
    return (folder / _CAMERA).is_dir() or (folder / _PLACES).is_file()


def _run(run: Path, places: Path, need_images: bool) -> list[Sample]:
    camera = run / _CAMERA
    images = {file.name for file in camera.glob("t*") if _NAME.fullmatch(file.name)}
    rooms = _rooms(places) if places.is_file() else dict.fromkeys(images, "")
    if images:
        if not images & rooms.keys():
            raise SmtlError(f"{places} lists none of the images in {camera}. Use that run's own list.")
        if unmatched := images ^ rooms.keys():
            why = "they lack an image or a label"
            _log.warning(
                "%s: frames left out because %s: %d, first %s.", run, why, len(unmatched), min(unmatched)
            )
        rooms = {name: room for name, room in rooms.items() if name in images}
    elif rooms and need_images:
        raise SmtlError(f"{camera} is missing or empty. Put the images that {places} lists there.")
    timed = sorted((float(match[1]), name) for name in rooms if (match := _NAME.fullmatch(name)))
    return [Sample(camera / name, rooms[name], time=time) for time, name in timed]


def _rooms(places: Path) -> dict[str, str]:
    """Return the room of each file name."""
    rooms: dict[str, str] = {}
    for line in data_lines(places):
        words = line.text.split(maxsplit=1)
        if len(words) < 2 or not _NAME.fullmatch(words[0]):
            raise line.malformed("an image's name and its room, as in 't12.5_x0.2_y-0.1_a0.0.jpeg CR-A'")
        name, room = words[0], normal_text(words[1])
        if rooms.setdefault(name, room) != room:
            raise line.error(f"{name} is in {rooms[name]} and in {room}. Keep one.")
    if not rooms:
        raise SmtlError(f"{places} lists no images. Get the run's list again.")
    return rooms
