"""Measure how well objects are found in real frames: python -m tools.finding.

Settings are chosen on the development frames: those at even places in each set, and the video's first half.
"""

import statistics
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
import typer

from smtl_perception.camera import Box, Frame
from smtl_perception.camera.orientation import turned_frame
from smtl_perception.detection import ObjectFinder, Tracker
from tools.real_scenes import LabelledFrame, matches, read_drillers, read_frames, whole_mask

BOXED_SETS = ("tabletop/hots", "tabletop/mosd", "hard_scenes/uoc_floor_table", "hard_scenes/apc_shelf")
Part = Literal["development", "held out", "all"]
_VIDEO_HZ, _VIDEO_HALF = 5, 60
_REPEATS = 15


def boxes_in(frame: Frame) -> list[Box]:
    """Find a lone frame's objects."""
    return [found.box for found in ObjectFinder().find(frame).detections]


def recall_and_precision(frames: list[LabelledFrame]) -> tuple[float, float]:
    """Return the share of objects that get a box, and of boxes that are an object."""
    found = [boxes_in(x.frame) for x in frames]
    right = sum(len(matches(boxes, x.boxes)) for boxes, x in zip(found, frames, strict=True))
    return right / sum(len(x.boxes) for x in frames), right / max(1, sum(map(len, found)))


def bin_figures(frames: list[LabelledFrame]) -> tuple[float, int]:
    """Return the share of the heap that is in masks, and how many masks lie mostly on the bin."""
    covered = total = on_bin = 0
    for labelled in frames:
        heap = (
            np.asarray(cv2.imread(str(labelled.file.with_name(f"{labelled.file.stem}_foreground.png")), 0))
            > 0
        )
        masks = [whole_mask(x, labelled.frame.size) for x in ObjectFinder().find(labelled.frame).detections]
        covered, total = covered + int((np.any(masks, axis=0) & heap).sum()), total + int(heap.sum())
        on_bin += sum(heap[mask].mean() < 0.5 for mask in masks)
    return covered / total, int(on_bin)


def video_figures(frames: list[LabelledFrame]) -> tuple[float, int]:
    """Return the recall, and how many ids the labelled objects get."""
    finder, tracker, ids, right = ObjectFinder(), Tracker(), set(), 0
    for index, labelled in enumerate(frames):
        frame = replace(labelled.frame, stamp=index / _VIDEO_HZ)
        boxes = [found.box for found in finder.find(frame).detections]
        tracks, paired = tracker.update(frame, boxes), matches(boxes, labelled.boxes)
        ids |= {
            (track.id, labelled.names[true]) for found, true in paired.items() if (track := tracks[found])
        }
        right += len(paired)
    return right / sum(len(x.boxes) for x in frames), len(ids)


def _milliseconds(frame: Frame) -> float:
    times_s = []
    for _ in range(_REPEATS):
        start_s = time.thread_time()
        boxes_in(frame)
        times_s.append(time.thread_time() - start_s)
    return 1000 * statistics.median(times_s)


def _column(sets: dict[str, list[LabelledFrame]], part: Part) -> dict[str, str]:
    every_other = {"development": np.s_[::2], "held out": np.s_[1::2], "all": np.s_[:]}[part]
    half = {"development": np.s_[:_VIDEO_HALF], "held out": np.s_[_VIDEO_HALF:], "all": np.s_[:]}[part]
    column = {
        f"`{name}`: recall / precision": "{:.0%} / {:.0%}".format(
            *recall_and_precision(sets[name][every_other])
        )
        for name in BOXED_SETS
    }
    column["`dexnet_bin`: heap in masks; boxes on the bin"] = "{:.0%}; {}".format(
        *bin_figures(sets["bin"][every_other])
    )
    column["`table_video`: recall; ids"] = "{:.0%}; {}".format(*video_figures(sets["video"][half]))
    drillers = sets["drillers"][every_other]
    column["`linemod_original`: drillers boxed"] = (
        f"{round(recall_and_precision(drillers)[0] * len(drillers))} of {len(drillers)}"
    )
    counts = (
        sum(len(boxes_in(turned_frame(x.frame, turns))) for x in sets["tabletop"][every_other])
        for turns in range(4)
    )
    column["`tabletop`: boxes upright, and turned by 90°, 180° and 270°"] = ", ".join(map(str, counts))
    return column


def main(
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")],
    held_out: Annotated[bool, typer.Option(help="Turn it off while choosing settings.")] = True,
) -> None:
    """Print the figures as Markdown."""
    sets = {name: read_frames(data / name) for name in BOXED_SETS}
    sets["bin"], sets["video"] = (
        read_frames(data / "hard_scenes/dexnet_bin"),
        read_frames(data / "table_video"),
    )
    sets["drillers"] = read_drillers(data)
    sets["tabletop"] = [
        *sets["tabletop/hots"],
        *sets["tabletop/mosd"],
        *read_frames(data / "tabletop/rgbd_scenes"),
    ]
    parts: list[Part] = ["development", "held out", "all"] if held_out else ["development"]
    columns = [_column(sets, part) for part in parts]
    print(f"| Frames | {' | '.join(parts)} |", "|---" * (1 + len(parts)) + "|", sep="\n")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(column[row] for column in columns)} |")
    times_ms = [_milliseconds(x.frame) for x in sets["tabletop"]]
    print(f"\nA `tabletop` frame takes {statistics.median(times_ms):.1f} ms, at most {max(times_ms):.1f} ms.")


if __name__ == "__main__":
    typer.run(main)
