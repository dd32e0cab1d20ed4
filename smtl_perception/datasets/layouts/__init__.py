"""Every layout of labelled data, behind `read_dataset`.

Each layout has a module with one reader, listed in LAYOUTS. `folders` is the fallback, a folder per label,
and `foreign` refuses the layouts that would be mistaken for it. `exports` holds what COCO and YOLO share,
and `poses` what BOP and LineMOD share.
"""

from collections.abc import Callable
from pathlib import Path

from smtl_perception.datasets.bags.samples import read_bag_samples
from smtl_perception.datasets.files.listing import named_os_errors
from smtl_perception.datasets.layouts.bop import read_bop
from smtl_perception.datasets.layouts.coco import read_coco
from smtl_perception.datasets.layouts.cold import read_cold
from smtl_perception.datasets.layouts.folders import read_label_folders
from smtl_perception.datasets.layouts.labels_csv import read_labels_csv
from smtl_perception.datasets.layouts.linemod import read_linemod
from smtl_perception.datasets.layouts.nyu import read_nyu
from smtl_perception.datasets.layouts.robotvision import read_robotvision
from smtl_perception.datasets.layouts.rod import read_rod
from smtl_perception.datasets.layouts.tum import read_tum
from smtl_perception.datasets.layouts.yolo import read_yolo
from smtl_perception.datasets.options import AS_RECORDED, SourceOptions
from smtl_perception.datasets.sample import Sample
from smtl_perception.datasets.splits import chosen_split
from smtl_perception.errors import SmtlError

_Reader = Callable[..., list[Sample] | None]
# A reader returns None for another layout, so the first to return a list has recognised the data.
LAYOUTS: tuple[_Reader, ...] = (
    read_bag_samples,
    read_labels_csv,
    read_nyu,
    read_bop,
    read_linemod,
    read_rod,
    read_cold,
    read_robotvision,
    read_tum,
    read_yolo,
    read_coco,
)
_WITH_OFFICIAL_SPLITS = (read_bop, read_linemod, read_rod)
_WITH_PAIRING = (read_bag_samples, read_tum)


def find_dataset(
    path: Path, split: str | None = None, options: SourceOptions = AS_RECORDED
) -> list[Sample] | None:
    """Read data, or return None if `path` has no known layout. A drive may come with empty labels."""
    if not path.exists():
        raise SmtlError(f"{path}: there is no such file or folder. Check the path.")
    attempts = (_read(reader, path, split, options) for reader in LAYOUTS)
    samples = next((found for found in attempts if found is not None), None)
    if samples == []:
        raise SmtlError(f"{path}: the data lists no images. Add some.")
    return samples


def read_dataset(path: Path, split: str | None = None, options: SourceOptions = AS_RECORDED) -> list[Sample]:
    """Read labelled data in its own order: a known layout, or else a folder per label.

    `split` picks among the layout's official splits, such as ROD's ten trials.
    """
    samples = find_dataset(path, split, options) or _read(read_label_folders, path, split, options)
    if samples is None:
        raise SmtlError(
            f"{path}: found no labelled images. Give a folder with a labels.csv, a folder per label, "
            "a COCO or YOLO export, a COLD run, a RobotVision sequence, "
            "or the top folder of ROD, LineMOD, BOP or NYU Depth V2."
        )
    if unlabelled := next((sample for sample in samples if not sample.label), None):
        raise SmtlError(
            f"{unlabelled.image} has no label. Give a labelled sequence: a contest's image names its area, "
            "and a COLD run has localization/places.lst. A TUM sequence has no labels."
        )
    return samples


def _read(reader: _Reader, path: Path, split: str | None, options: SourceOptions) -> list[Sample] | None:
    with named_os_errors():
        if reader in _WITH_OFFICIAL_SPLITS:
            samples = reader(path, split)
        elif (samples := reader(path, options) if reader in _WITH_PAIRING else reader(path)) is not None:
            chosen_split(path, split)
    # A bag's frames were made with the options already.
    if samples is None or reader is read_bag_samples or options == AS_RECORDED:
        return samples
    return [sample.read_with(options) for sample in samples]
