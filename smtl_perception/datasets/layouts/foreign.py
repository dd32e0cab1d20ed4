"""Recognising the trees whose folders are not labels, so that they are refused and not learned."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from smtl_perception.datasets.files.text import start_of
from smtl_perception.datasets.sample import IMAGE_SUFFIXES
from smtl_perception.errors import SmtlError

# A layout's name, and how the path of one of its files ends.
_BY_PATH = {
    "Pascal VOC": r"(JPEGImages|ImageSets|SegmentationClass)/.+",
    "KITTI": r"(image_0?[0-3]|label_2|velodyne)/(data/)?\d{6,}[^/\n]*",
    "Cityscapes": r"(leftImg8bit|gtFine|gtCoarse)/.+",
    "BOP without poses, or not its top folder": r"scene_camera\w*\.(json|yml)",
    "EuRoC": r"cam\d/data\.csv",
    "MOTChallenge": r"seqinfo\.ini",
    "Open Images": r"[\w-]*annotations-bbox\.csv",
    "Supervisely": r"ann/.+\.json",
    "VIA": r"via_.*\.(json|csv)",
    "Hugging Face's image folder with metadata": r"metadata\.jsonl",
}
# A format's name, and what the start of one of its annotation files holds.
_BY_CONTENT = {
    "Pascal VOC": r"<annotation[\s/>]",
    "CVAT's XML": r"<annotations[\s>]",
    "LabelMe": r'"shapes"\s*:',
    "Label Studio's JSON": r'"(from_name|rectanglelabels)"\s*:',
    "Create ML": r'"coordinates"\s*:\s*\{',
    "COCO without boxes, or not its top folder": r'"(annotations|categories)"\s*:\s*\[',
    "YOLO without names, or not its top folder": r"\A\d+([ \t]+[01]?\.\d+){4}",
}
_ANNOTATION_SUFFIXES = (".xml", ".json", ".txt", ".csv")
_ANNOTATION_NAME = re.compile(r"annotation|^_classes\.", re.IGNORECASE)
_SNIFFED_FILES = 200
# These name a kind of file, never an object.
_FILE_KINDS = re.compile(r"images|imgs?|rgb|depths?|annotations?|ground_?truth|gt", re.IGNORECASE)
# One of these may be a label, as `mask` is beside `no_mask`, but not all labels are.
_PART_NAMES = re.compile(
    r"(.*[-_ ])?(train(ing)?|val(id|idation)?|test(ing)?)[-_ ]?(\d*|set|data)"
    r"|(images?|frames?|colou?r|masks?|labels?|seg(mentations?)?)[-_ ]?\d*"
    r"|(cam(era)?|seq(uence)?|batch)[-_ ]?\d+",
    re.IGNORECASE,
)
_MASKS = re.compile(r"masks?|mask_visib|labels?|seg(mentations?)?|ground_?truth|gt", re.IGNORECASE)
_FIX = "Export the data as COCO or YOLO, or list it in a labels.csv."


def refuse_other_formats(root: Path, files: Sequence[str]) -> None:
    """Refuse a tree whose labels are in annotation files, naming their format if it is a known one."""
    listing = "\n".join(f"/{file.removeprefix(f'{root}/')}" for file in files)
    for layout, ending in _BY_PATH.items():
        if match := re.search(f"/({ending})$", listing, re.MULTILINE):
            raise _other_format(root, layout, match[1])
    texts = [file for file in files if file.lower().endswith(_ANNOTATION_SUFFIXES)]
    for text in texts[:: len(texts) // _SNIFFED_FILES + 1]:
        start = start_of(Path(text))
        if name := next((name for name, mark in _BY_CONTENT.items() if re.search(mark, start)), None):
            raise _other_format(root, name, text)
    _refuse_unknown_annotations(root, files, [Path(text) for text in texts])


def refuse_other_folders(root: Path, folders: Collection[tuple[str, ...]]) -> None:
    """Refuse folders that sort files by kind or by part. Each is a label, and the names below it."""
    labels = sorted({names[0] for names in folders if names})
    kinds = [label for label in labels if _FILE_KINDS.fullmatch(label)]
    masks = sorted(name for names in folders for name in names[1:] if _MASKS.fullmatch(name))
    parts = labels if len(labels) > 1 and all(map(_PART_NAMES.fullmatch, labels)) else []
    if suspects := kinds or masks or parts:
        raise SmtlError(
            f"{root} is not a folder per label: the folder {suspects[0]!r} is named for a kind of file or a "
            f"part of the data. {_FIX} If the folders are labels, rename that one."
        )


def _refuse_unknown_annotations(root: Path, files: Sequence[str], texts: Sequence[Path]) -> None:
    """Annotations of any format are called so, or are named after the images in a folder of their own."""
    images = [image for image in map(Path, files if texts else ()) if image.suffix.lower() in IMAGE_SUFFIXES]
    stems, folders = {image.stem for image in images}, {image.parent for image in images}
    apart = [text for text in texts if text.parent not in folders and text.stem in stems]
    named = [text for text in texts if _ANNOTATION_NAME.search(text.name)]
    if annotations := named or (apart if 2 * len(apart) > len(stems) else []):
        raise _other_format(root, "annotations of an unknown format", str(annotations[0]))


def _other_format(root: Path, name: str, file: str) -> SmtlError:
    return SmtlError(
        f"{root} looks like {name}, which cannot be read: it has {file}. {_FIX} "
        "If its folders are the labels, move such files away."
    )
