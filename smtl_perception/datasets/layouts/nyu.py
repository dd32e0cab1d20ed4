"""NYU Depth V2's labelled set: one HDF5 `.mat` file, and `splits.mat` beside it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.camera import Intrinsics
from smtl_perception.datasets.sample import Sample
from smtl_perception.errors import SmtlError

FILE = "nyu_depth_v2_labeled.mat"
CAMERA = Intrinsics(518.8579, 519.4696, 325.5824, 253.7362)
# The usual ten classes are these and "other".
_CLASSES = "bathroom bedroom bookstore classroom dining_room home_office kitchen living_room office"


@dataclass(frozen=True)
class MatFrames:
    """Frames at `FILE.mat/VARIABLE/NUMBER`, numbered from 1 as in MATLAB and `splits.mat`."""

    def colour(self, path: Path) -> Array:
        """Return HxWx3 uint8 RGB."""
        # Opening for each read costs little, and leaves no handle to share between threads or forks.
        with _opened(path.parent.parent) as mat:
            return np.ascontiguousarray(mat[path.parent.name][int(path.name) - 1].T)

    def depth(self, path: Path) -> Array:
        """Return float metres, which are stored in the same way."""
        return self.colour(path)

    def content(self, path: Path) -> bytes:
        """Return the frame's own pixels."""
        return self.colour(path).tobytes()


def read_nyu(path: Path) -> list[Sample] | None:
    """Read the `.mat` file, or the folder that holds it; None for any other layout."""
    file = path / FILE if path.is_dir() else path
    if file.suffix.lower() != ".mat" or not file.is_file():
        return None
    with _opened(file) as mat:
        kinds, rooms = _texts(mat, "sceneTypes"), _texts(mat, "scenes")
        count, _, *size = mat["images"].shape
        if not len(kinds) == len(rooms) == len(mat["depths"]) == count:
            raise ValueError("its variables differ in length")
    parts = _parts(file.with_name("splits.mat"), count)
    return [
        Sample(
            file / "images" / str(number),
            kind if kind in _CLASSES.split() else "other",
            file / "depths" / str(number),
            parts[number],
            room,
            intrinsics=CAMERA if size == [640, 480] else None,
            storage=MatFrames(),
        )
        for number, (kind, room) in enumerate(zip(kinds, rooms, strict=True), 1)
    ]


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    try:
        import h5py
    except ImportError as error:
        raise SmtlError(f"{file}: reading it needs h5py. Run `pip install h5py`.") from error
    try:
        # Locks are of no use to a reader, and many cluster file systems refuse them.
        with h5py.File(file, "r", locking=False) as mat:
            yield mat
    except (OSError, LookupError, TypeError, ValueError) as error:
        raise SmtlError(
            f"{file} is cut off, or is not NYU Depth V2's labelled set ({error}). Give a whole {FILE}."
        ) from error


def _texts(mat: Any, variable: str) -> list[str]:
    return ["".join(map(chr, mat[reference][()].ravel())) for reference in mat[variable][()].ravel()]


def _parts(file: Path, count: int) -> dict[int, str]:
    from scipy.io import loadmat  # Only this layout should pay for the import.
    from scipy.io.matlab import MatReadError

    fix = "Download splits.mat from the page of NYU's indoor segmentation paper (Silberman et al., 2012)"
    if not file.is_file():
        raise SmtlError(f"{file} is missing; it holds the official split. {fix}, and put it there.")
    try:
        lists = loadmat(file)
        listed = [(int(n), part) for part in ("train", "test") for n in lists[f"{part}Ndxs"].ravel()]
    except (MatReadError, OSError, LookupError, NotImplementedError, TypeError, ValueError) as error:
        raise SmtlError(f"{file}: cannot read trainNdxs and testNdxs ({error}). {fix}.") from error
    if sorted(number for number, _ in listed) != list(range(1, count + 1)):
        raise SmtlError(f"{file} does not list each of the frames 1 to {count} once. {fix}.")
    return dict(listed)
