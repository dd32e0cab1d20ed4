"""The TUM RGB-D benchmark's layout: `rgb.txt` and `depth.txt` list stamped images. It has no labels."""

import logging
import re
from bisect import bisect
from pathlib import Path

from smtl_perception.datasets.files import Paths
from smtl_perception.datasets.files.storage import ImageFiles
from smtl_perception.datasets.files.text import data_lines
from smtl_perception.datasets.options import AS_RECORDED, SourceOptions
from smtl_perception.datasets.sample import Sample

_STORAGE = ImageFiles(depth_unit_mm=1000 / 5000)
_ROW = re.compile(r"([0-9]{1,10}(?:\.[0-9]*)?)\s+(.+)")
_MAX_LIST_BYTES = 64 << 20
_log = logging.getLogger(__name__)


def read_tum(path: Path, options: SourceOptions = AS_RECORDED) -> list[Sample] | None:
    """Read a sequence's folder, each colour image with the depth nearest in time; None for another layout."""
    if not (path / "rgb.txt").is_file():
        return None
    has_depth = (path / "depth.txt").is_file() or (path / "depth").is_dir()
    depths = _stamped_files(path / "depth.txt") if has_depth else []
    samples, slop_s = [], options.pairing_slop_s
    for time_s, image in _stamped_files(path / "rgb.txt"):
        after = bisect(depths, (time_s, image))
        neighbours = [
            (abs(stamp_s - time_s), file) for stamp_s, file in depths[max(after - 1, 0) : after + 1]
        ]
        gap_s, depth = min(neighbours, default=(0.0, None))
        samples.append(Sample(image, "", depth if gap_s <= slop_s else None, time=time_s, storage=_STORAGE))
    if has_depth and (unpaired := sum(sample.depth is None for sample in samples)):
        _log.warning("%s: frames that have no depth within %g s: %d.", path, slop_s, unpaired)
    return samples


def _stamped_files(listing: Path) -> list[tuple[float, Path]]:
    paths, files = Paths(listing.parent), []
    for line in data_lines(listing, _MAX_LIST_BYTES):
        if not (row := _ROW.fullmatch(line.text)):
            raise line.malformed("a time in seconds and a file, as in '12.5 rgb/12.5.png'")
        if not (file := paths.find(row[2])).is_file():
            raise line.error(f"{file} is missing. Unpack the sequence again.")
        files.append((float(row[1]), file))
    return sorted(files)
