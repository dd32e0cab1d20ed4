"""Measure the node on real 640x480 RGB-D frames at 30 Hz: python -m tools.frame_rate PACKS."""

from __future__ import annotations

import shutil
import time
from collections.abc import Mapping
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import typer

from smtl_perception import Perception
from smtl_perception.datasets.sample import Sample
from smtl_perception.ros.playback.driver import NodeDriver, isolated_node
from smtl_perception.ros.playback.pacing import Pacer
from smtl_perception.ros.playback.process import NodeProcess
from smtl_perception.runtime.task import open_packs
from tools.real_bags import RATE_HZ, tabletop_samples, write_tabletop
from tools.stress import LoadFeed, SerialisedFrame, processor_s, read_serialised_frames, resident_mb

_SCENES, _REQUIRED_SHARE = 15, 0.95
_WARM_UP_S, _IDLE_S, _STARTS = 1.0, 5.0, 3
_BOXES: dict[str, dict[str, Any]] = {
    "1, given (`boxes:=image`)": {"boxes": "image"},
    "up to 3, cut out": {"max_objects": 3},
    "all, cut out": {},
}


def main(
    packs: list[Path],
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")],
    seconds: float = 10.0,
    threads: int = 2,
    precision: str = "int8",
) -> None:
    """Print latency, load, memory and start-up time as Markdown; fail if a row has under 95% answered."""
    common, shares = {"threads": threads, "precision": precision}, []
    with TemporaryDirectory() as scratch:
        frames = read_serialised_frames(write_tabletop(data, Path(scratch), _SCENES))
    print(
        "| Boxes | Mean count | Frame time | At 30 Hz | Through ROS, p50 | p99 | Answered "
        "| Of one core | Memory |"
    )
    print("|---" * 9 + "|")
    for name, boxes in _BOXES.items():
        options = boxes | common
        (count, frame_ms), (_, paced_ms) = (
            _without_ros(packs, options, tabletop_samples(data, _SCENES), rate) for rate in (0, 1)
        )
        with isolated_node(packs, options) as driver:
            share, cells = _under_load(driver, frames, seconds)
        shares.append(share)
        print(f"| {name} | {count:.1f} | {frame_ms:.1f} ms | {paced_ms:.1f} ms | {cells} |")
    print("\n| Figure | Measured |\n|---|---|")
    with isolated_node(packs, common) as driver:
        feed = LoadFeed(driver)
        print(f"| With no input | {_idle_share(driver):.1%} of one core |")
        memory_mb = _warm_mb(driver, feed, frames)
        driver.process.close()
        starts_s = [_start_s(driver, feed, frames, {"tasks": packs, **common}) for _ in range(_STARTS)]
    print(f"| Process start to first answer, median of {_STARTS} | {np.median(starts_s):.2f} s |")
    print(f"| Each further task | {_further_mb(packs, frames, common, memory_mb):.1f} MB a stream |")
    raise typer.Exit(int(min(shares) < _REQUIRED_SHARE))


def _without_ros(
    packs: list[Path], options: Mapping[str, Any], samples: list[Sample], rate: float
) -> tuple[float, float]:
    """Return the mean count of boxes, and the median milliseconds from arrays to results."""
    frames, counts, times_s = [sample.load() for sample in samples], [], []
    pacer = Pacer(rate, catch_up_s=0)
    with closing(Perception.load(packs, **options)) as perception:
        for tick, frame in enumerate(islice(cycle(frames), 4 * len(frames))):
            depth_mm = np.rint(np.multiply(frame.depth_m, 1000)).astype(np.uint16)  # type: ignore[arg-type]
            pacer.wait(tick / RATE_HZ)
            start_s = time.perf_counter()
            result = perception.process(frame.rgb, depth_mm, tick / RATE_HZ, frame.intrinsics)
            times_s.append(time.perf_counter() - start_s)
            counts.append(max(len(getattr(answer, "objects", ())) for answer in result.tasks.values()))
    return float(np.mean(counts)), 1000 * float(np.median(times_s))


def _under_load(driver: NodeDriver, frames: list[SerialisedFrame], length_s: float) -> tuple[float, str]:
    """Return the share of frames that were answered, and the row's cells."""
    feed = LoadFeed(driver)
    feed.stream(frames, RATE_HZ, _WARM_UP_S)
    first, before_s = len(feed.sent_s), processor_s(driver.process)
    feed.stream(frames, RATE_HZ, length_s)
    load = (processor_s(driver.process) - before_s) / length_s
    time.sleep(0.5)
    ages_ms = feed.ages_ms(first)
    median, slow = np.percentile(ages_ms, [50, 99])
    share, memory_mb = len(ages_ms) / (len(feed.sent_s) - first), resident_mb(driver.process)
    return share, f"{median:.1f} ms | {slow:.1f} ms | {share:.1%} | {load:.0%} | {memory_mb:.0f} MB"


def _idle_share(driver: NodeDriver) -> float:
    before_s = processor_s(driver.process)
    time.sleep(_IDLE_S)
    return (processor_s(driver.process) - before_s) / _IDLE_S


def _warm_mb(driver: NodeDriver, feed: LoadFeed, frames: list[SerialisedFrame]) -> float:
    feed.stream(frames, RATE_HZ, 2 * _WARM_UP_S)
    return resident_mb(driver.process)


def _start_s(
    driver: NodeDriver, feed: LoadFeed, frames: list[SerialisedFrame], parameters: Mapping[str, Any]
) -> float:
    """Start a node beside a camera that is already running, and time every task's first answer."""
    first, start_s = len(feed.sent_s), time.monotonic()
    with closing(NodeProcess(parameters, ["-r", f"__ns:={driver.node.get_namespace()}"])) as process:
        while not feed.ages_ms(first):
            process.check()
            feed.stream(frames, RATE_HZ, 3 / RATE_HZ)
    return min(at_s for number, at_s in feed.complete().items() if number >= first) - start_s


def _further_mb(
    packs: list[Path], frames: list[SerialisedFrame], options: Mapping[str, Any], before_mb: float
) -> float:
    """Run every pack a second time under another name."""
    opened = open_packs(packs).values()
    with TemporaryDirectory() as folder:
        for file, _ in opened:
            shutil.copy(file, Path(folder, f"second_{file.name}"))
        with isolated_node([*packs, folder], options) as driver:
            after_mb = _warm_mb(driver, LoadFeed(driver), frames)
    return (after_mb - before_mb) / sum(len(pack.header.input.streams) for _, pack in opened)


if __name__ == "__main__":
    typer.run(main)
