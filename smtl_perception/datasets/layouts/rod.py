"""The Washington RGB-D Object Dataset (ROD): its cropped frames, and its ten trials."""

import logging
import re
from collections import defaultdict
from pathlib import Path

from smtl_perception.datasets.files import files_of, subfolders_of
from smtl_perception.datasets.files.text import data_lines
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.splits import chosen_split
from smtl_perception.errors import SmtlError

TRIALS = tuple(str(number) for number in range(1, 11))
TRIAL_FILE = "testinstance_ids.txt"
_SITE = "https://rgbd-dataset.cs.washington.edu"
_EVERY_NTH_FRAME = 5
_NAMED_FILES = 10
# A category may have several words, so the numbers are found from the right.
_CROP = re.compile(r".+_\d+_(\d+)_(\d+)_(?:depth)?crop\.png")
_HEADER = re.compile(r"[*\s]*trial\s*(\d+)[*\s]*")
_INSTANCE = re.compile(r"[a-z_]+_\d+")
_log = logging.getLogger(__name__)


def read_rod(path: Path, split: str | None = None) -> list[Sample] | None:
    """Read `CATEGORY/INSTANCE/INSTANCE_VIDEO_FRAME_crop.png`; None for any other layout."""
    roots = [path, *(folder for folder in subfolders_of(path) if folder.name.startswith("rgbd-dataset"))]
    copies = {root: instances for root in roots if (instances := _instances(root))}
    if not copies:
        return None
    if len(copies) > 1:
        raise SmtlError(f"{path} holds several copies of ROD. Give one of: {', '.join(map(str, copies))}.")
    ((root, instances),) = copies.items()
    trial = chosen_split(path, split, TRIALS)
    frames = {folder: _frames(folder) for folder in instances}
    if not any(frames.values()):
        raise SmtlError(f"{root} holds ROD's uncropped frames. Get the cropped set from {_SITE}.")
    held_out = _held_out(root, trial, instances, needed=split is not None)
    # The evaluation set is thinned already, and has no two frames in a row.
    is_full_rate = any((video, frame + 1) in found for found in frames.values() for video, frame in found)
    samples, unpaired = [], []
    for folder, found in frames.items():
        label = folder.parent.name
        part = None if held_out is None else "test" if folder.name in held_out else "train"
        for (_, frame), names in sorted(found.items()):
            if is_full_rate and frame % _EVERY_NTH_FRAME != 1:
                continue
            if len(names) == 2:
                samples.append(Sample(folder / min(names), label, folder / max(names), part, folder.name))
            else:
                unpaired += names
    if unpaired:
        named = ", ".join(unpaired[:_NAMED_FILES]) + ", ..." * (len(unpaired) > _NAMED_FILES)
        _log.warning(
            "%s: frames left out because they lack colour or depth: %d (%s).", root, len(unpaired), named
        )
    return samples


def read_trials(file: Path) -> dict[str, set[str]]:
    """Return the instances that each trial tests on."""
    trials: dict[str, set[str]] = {}
    current = None
    for line in data_lines(file):
        text = line.text.lower()
        if (header := _HEADER.fullmatch(text)) and header[1].lstrip("0") not in trials:
            current = trials[header[1].lstrip("0")] = set()
        elif current is not None and _INSTANCE.fullmatch(text):
            current.add(text)
        else:
            raise line.malformed(
                "each trial once, as a line '****** trial 1 ******' "
                "and then one instance a line, such as apple_3"
            )
    return trials


def _instances(root: Path) -> list[Path]:
    folders = [folder for category in subfolders_of(root) for folder in _numbered(category)]
    return folders if any(files_of(folder, "_depthcrop.png", "_loc.txt") for folder in folders) else []


def _numbered(category: Path) -> list[Path]:
    folders = [folder for folder in subfolders_of(category) if folder.name.startswith(f"{category.name}_")]
    return sorted(folders, key=lambda folder: (len(folder.name), folder.name))


def _frames(instance: Path) -> dict[tuple[int, int], list[str]]:
    """Gather the colour and depth files' names by video and frame."""
    frames = defaultdict(list)
    for file in files_of(instance, "crop.png"):
        if match := _CROP.fullmatch(file.name):
            frames[int(match[1]), int(match[2])].append(file.name)
    return frames


def _held_out(root: Path, trial: str, instances: list[Path], *, needed: bool) -> set[str] | None:
    folders = root, root.absolute().parent, root.resolve().parent
    file = next((folder / TRIAL_FILE for folder in folders if (folder / TRIAL_FILE).is_file()), None)
    if file is None:
        missing = (
            f"{root / TRIAL_FILE} is missing; it lists the instances that each of ROD's trials tests on. "
            f"Download it from the evaluation set's page at {_SITE}, and put it there."
        )
        if needed:
            raise SmtlError(missing)
        _log.warning("%s Until then the data has no test part, and every frame is used.", missing)
        return None
    held_out = read_trials(file).get(trial)
    if not held_out:
        raise SmtlError(f"{file} lists no instances for trial {trial}. Download it again from {_SITE}.")
    tested = {folder.parent.name for folder in instances if folder.name in held_out}
    if untested := sorted({folder.parent.name for folder in instances} - tested):
        _log.warning("%s: trial %s names no instance in %s of: %s.", file, trial, root, ", ".join(untested))
    return held_out
