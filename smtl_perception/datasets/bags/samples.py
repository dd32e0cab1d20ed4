"""A bag as labelled data: by a table of time spans, or by the truth that `smtl bag` wrote into it."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec.structs import asdict

from smtl_perception.camera import Box, Frame
from smtl_perception.camera.messages import stamp_s
from smtl_perception.camera.regions import most_central
from smtl_perception.datasets.bags.files import Bag, is_bag, open_bag
from smtl_perception.datasets.bags.frames import BagFrame, read_bag_frames
from smtl_perception.datasets.bags.spans import Span, SpanIndex, has_spans, read_spans
from smtl_perception.datasets.bags.storage import MessageStore
from smtl_perception.datasets.bags.topics import camera_topics
from smtl_perception.datasets.bags.truth import TRUTH_TOPIC
from smtl_perception.datasets.files import Paths, files_of
from smtl_perception.datasets.options import AS_RECORDED, SourceOptions
from smtl_perception.datasets.problems import ProblemLog
from smtl_perception.datasets.sample import Sample
from smtl_perception.detection import ObjectFinder
from smtl_perception.errors import SmtlError

_TABLE_SUFFIXES = (".csv", ".tsv")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _BagSample(Sample):
    """A sample that is known by its original file's fingerprint, if it has one, and knows which way is up."""

    original: int | None = None
    up: tuple[float, ...] | None = None
    up_source: Literal["", "tf", "roll"] = ""

    def load(self) -> Frame:
        return replace(super().load(), up=np.array(self.up) if self.up else None, up_source=self.up_source)

    def fingerprint(self) -> int:
        return super().fingerprint() if self.original is None else self.original


def read_bag_samples(path: Path, options: SourceOptions = AS_RECORDED) -> list[Sample] | None:
    """Read a bag, its table of spans, or the folder of both; None for any other layout."""
    table = _table_for(path)
    if table is None and (not is_bag(path) or (path / "labels.csv").is_file()):
        return None
    if table is None:
        with open_bag(path) as bag:
            return _by_truth(bag, options)
    spans: dict[Path, list[Span]] = defaultdict(list)
    paths, default = Paths(table.parent), None
    for span in read_spans(table):
        if name := span.row.text("bag"):
            spans[paths.find(name)].append(span)
        else:
            default = default or (path if is_bag(path) else _bag_for(table))
            spans[default].append(span)
    samples = [sample for file, some in spans.items() for sample in _by_spans(file, some, options)]
    return _with_uniform_depth(samples, table)


def _table_for(path: Path) -> Path | None:
    """Find the spans: the file itself, one named like the bag, or the folder's only table of them."""
    if path.is_file() and not is_bag(path):
        return path if path.suffix.lower() in _TABLE_SUFFIXES and has_spans(path) else None
    if is_bag(path):
        names = {path.name, path.name.removesuffix(".active").rpartition(".")[0]} - {""}
        beside = [path.parent / f"{name}{suffix}" for name in sorted(names) for suffix in _TABLE_SUFFIXES]
        if named := [file for file in beside if file.is_file()]:
            return named[0]
    inside = _only_table(path) if path.is_dir() else None
    return inside or (_only_table(path.parent, most_bags=1) if is_bag(path) else None)


def _only_table(folder: Path, most_bags: float = math.inf) -> Path | None:
    tables = files_of(folder, *_TABLE_SUFFIXES)
    if not tables or not 0 < len(_bags_in(folder)) <= most_bags:
        return None
    if len(tables := [file for file in tables if has_spans(file)]) > 1:
        raise SmtlError(f"{folder} has several tables of spans. Give one of: {', '.join(map(str, tables))}.")
    return tables[0] if tables else None


def _bags_in(folder: Path) -> list[Path]:
    return [folder] if is_bag(folder) else [item for item in sorted(folder.glob("[!.]*")) if is_bag(item)]


def _bag_for(table: Path) -> Path:
    near = filter(is_bag, sorted(table.parent.glob("[!.]*")))
    named = [x for x in near if table.stem in (x.name, Path(x.name.removesuffix(".active")).stem)]
    if len(bags := named or _bags_in(table.parent)) != 1:
        raise SmtlError(
            f"{table}: there {'are several bags' if bags else 'is no bag'} beside it. "
            "Name the table like its bag, or give the bag's path in a column named bag."
        )
    return bags[0]


def _by_truth(bag: Bag, options: SourceOptions) -> list[Sample]:
    samples: list[Sample] = []
    store, problems = MessageStore(), ProblemLog(bag.path)
    for number, item in enumerate(read_bag_frames(bag, options) if TRUTH_TOPIC in bag.types else ()):
        if item.truth:
            problems.report(item.frame.problems)
            base = _sample(store, bag.path / str(number), item.truth.image, item)
            for truth in item.truth.samples:
                fields = asdict(truth)
                samples.append(replace(base, original=fields.pop("fingerprint"), **fields))
    if not samples:
        raise SmtlError(
            f"{bag.path}: the bag has no labels. Put a table {bag.path.stem}.csv beside it, "
            "with the columns start, end and label."
        )
    return samples


def _by_spans(file: Path, spans: Sequence[Span], options: SourceOptions) -> Iterator[Sample]:
    def topic(given: str | None, column: str) -> str | None:
        cells = filter(None, (span.row.text(column) for span in spans))
        return next(cells, None) if given is None else given

    rgb_topic, depth_topic = topic(options.rgb_topic, "rgb_topic"), topic(options.depth_topic, "depth_topic")
    store, finder, problems, used = MessageStore(), ObjectFinder(), ProblemLog(file), set()
    with open_bag(file) as bag:
        topics = camera_topics(bag, replace(options, rgb_topic=rgb_topic, depth_topic=depth_topic))
        stamps_s = [stamp_s(message) for _, _, message in bag.messages([topics.rgb])]
        timeline = SpanIndex(spans, stamps_s[0], max(stamps_s))
        for number, item in enumerate(read_bag_frames(bag, options, topics, timeline.at)):
            if span := timeline.at(stamp_s(item.pair.colour)):
                used.add(span.row.line)
                problems.report(item.frame.problems)
                base = _sample(store, file / str(number), "colour", item)
                box = _central_object(finder, item.frame)
                yield replace(base, label=span.label, split=span.split, group=span.group, box=box)
    extent = f"{file} has images for {max(stamps_s) - stamps_s[0]:.1f} s from the stamp {stamps_s[0]:.3f}"
    unused = [span for span in spans if span.row.line not in used]
    if not used:
        raise unused[0].row.error(
            f"no span holds a frame. {extent}. Give seconds since the first, or stamps."
        )
    for span in unused:
        _log.warning("%s", span.row.error(f"the span holds no frame. {extent}."))


def _sample(store: MessageStore, folder: Path, name: str, item: BagFrame) -> _BagSample:
    frame, pair = item.frame, item.pair
    return _BagSample(
        image=store.keep_colour(folder / "rgb" / Path(name).name, pair.colour, frame.rgb),
        label="",
        depth=None
        if frame.depth_m is None
        else store.keep_depth(folder / "depth", pair.depth, frame.depth_m),
        time=frame.stamp,
        intrinsics=frame.intrinsics,
        storage=store,
        up=None if frame.up is None else tuple(frame.up.tolist()),
        up_source=frame.up_source,
    )


def _central_object(finder: ObjectFinder, frame: Frame) -> Box | None:
    """Pick, of the boxes that the node would find, the one nearest to the middle. None is the image."""
    box = most_central((found.box for found in finder.find(frame).detections), frame.size)
    return None if box == (0, 0, *frame.size) else box


def _with_uniform_depth(samples: list[Sample], table: Path) -> list[Sample]:
    """Give every sample depth or none, as most have it, because a task takes depth always or never."""
    with_depth = [sample for sample in samples if sample.depth]
    if len(with_depth) in (0, len(samples)):
        return samples
    if len(with_depth) * 2 >= len(samples):
        _log.warning(
            "%s: frames left out because they have no depth: %d.", table, len(samples) - len(with_depth)
        )
        return with_depth
    _log.warning(
        "%s: only %d of %d frames have depth, so it is not used.", table, len(with_depth), len(samples)
    )
    return [replace(sample, depth=None, box=None) for sample in samples]
