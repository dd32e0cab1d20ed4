"""How long real robots stayed in rooms and corridors, read from COLD's label files."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path


@dataclass(frozen=True)
class Dwell:
    """The lengths of real visits, in frames at about 5 Hz."""

    room_frames: list[int]
    corridor_frames: list[int]


def read_dwell(folder: Path) -> Dwell:
    """Measure the visits in every places.lst under a folder."""
    dwell = Dwell([], [])
    for path in sorted(folder.rglob("places.lst")):
        labels = [line.split()[-1] for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        visits = [(label, len(list(frames))) for label, frames in groupby(labels)]
        # The recording cuts its first and last visits short.
        for label, frames in visits[1:-1]:
            (dwell.corridor_frames if label.startswith("CR") else dwell.room_frames).append(frames)
    if not (dwell.room_frames and dwell.corridor_frames):
        raise ValueError(
            f"{folder} holds no places.lst with whole visits to a room and a corridor (CR); "
            "give --dwell a folder of COLD runs"
        )
    return dwell
