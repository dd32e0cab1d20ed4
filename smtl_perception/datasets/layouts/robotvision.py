"""The RobotVision contest's sequences: `FRAME_Left_AREA.jpeg`, in a folder or a TAR archive."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from smtl_perception.datasets.files import files_of, normal_text, subfolders_of
from smtl_perception.datasets.files.archives import TAR_SUFFIXES, TarImages, is_tar
from smtl_perception.datasets.files.storage import PLAIN_FILES, Storage
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.sequences import by_frame
from smtl_perception.datasets.splits import scored_part
from smtl_perception.errors import SmtlError

FPS = 5
_NAME = re.compile(r"([0-9]{1,9})_(Left|Right)(?:_(.*))?\.(?i:jpe?g)")


def read_robotvision(path: Path) -> list[Sample] | None:
    """Read one sequence, a sample for each stereo pair; None for any other layout.

    The contest's test sequence has no areas in its names, and its samples have empty labels.
    """
    archive = TarImages(archive=path) if is_tar(path) else None
    images = _jpegs(archive.files()) if archive else _jpegs_in(path)
    misnamed = [image for image in images if not _NAME.fullmatch(image.name)]
    if 2 * len(misnamed) >= len(images):
        if archive:
            raise SmtlError(f"{path} holds no sequence of images named FRAME_Left_AREA.jpeg. Unpack it.")
        if sequence := find_sequence(path, "training_easy") or find_sequence(path, "training_hard"):
            raise SmtlError(f"{path} holds the contest's sequences. Give one of them, such as {sequence}.")
        return None
    if misnamed:
        raise SmtlError(f"{misnamed[0]} is not named FRAME_Left_AREA.jpeg. Rename or remove it.")
    return _frames(images, archive or PLAIN_FILES)


def find_sequence(folder: Path, name: str) -> Path | None:
    """Find one of the contest's sequences in their folder, unpacked or else as an archive."""
    if (folder / name).is_dir():
        return folder / name
    return next(filter(is_tar, (folder / f"{name}{suffix}" for suffix in TAR_SUFFIXES)), None)


def frame_numbers(samples: Sequence[Sample]) -> list[int]:
    """Number frames as the contest's file names do, or else from 1 in their order."""
    named = [int(match[1]) for sample in samples if (match := _NAME.fullmatch(sample.image.name))]
    return named if len(set(named)) == len(samples) else list(range(1, len(samples) + 1))


def numbered_frames(path: Path, samples: Sequence[Sample]) -> dict[int, Sample]:
    """Return the test part's frames in order: numbered as the contest's names are, or else from 1."""
    frames = [rows[0] for rows in by_frame(scored_part(path, samples))]
    return dict(zip(frame_numbers(frames), frames, strict=True))


def _jpegs(files: Iterable[Path]) -> list[Path]:
    # macOS puts a hidden `._NAME` beside each file that it copies.
    return sorted(f for f in files if f.suffix.lower() in (".jpeg", ".jpg") and not f.name.startswith("."))


def _jpegs_in(folder: Path) -> list[Path]:
    """List a folder's images, or those in the folder that unpacking an archive made in it."""
    inner = subfolders_of(folder)
    return _jpegs(files_of(folder)) or (_jpegs(files_of(inner[0])) if len(inner) == 1 else [])


def _frames(images: Sequence[Path], storage: Storage) -> list[Sample]:
    views: dict[tuple[int, str], Sample] = {}
    for image, match in ((image, match) for image in images if (match := _NAME.fullmatch(image.name))):
        number, camera = int(match[1]), match[2]
        sample = Sample(image, normal_text(match[3] or ""), time=number / FPS, storage=storage)
        twin = views.get((number, "Right" if camera == "Left" else "Left"), sample)
        if clash := views.get((number, camera), twin if twin.label != sample.label else None):
            raise SmtlError(
                f"{image} and {clash.image} are both frame {number}, but not a stereo pair of one area. "
                "Remove one, and keep each sequence in a folder or archive of its own."
            )
        views[number, camera] = sample
    return [
        sample
        for (number, camera), sample in sorted(views.items())
        if camera == "Left" or (number, "Left") not in views
    ]
