"""Run the node for long under abuse: python -m tools.soak PACKS [--minutes 30].

Real 640x480 frames loop at 30 Hz, with their stamps. The camera dies and returns once a minute, one frame
in a hundred is broken, and a pack is swapped every 10 s, by the service and by its file in turn. Every
output has a subscriber, a room or an object is shown every 45 s, and other programs keep the processor busy.
"""

from __future__ import annotations

import math
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from typing import Annotated

import numpy as np
import typer

from smtl_perception.detection import MAX_OBJECTS
from smtl_perception.outputs import staged
from smtl_perception.ros.playback.driver import NodeDriver, isolated_node
from smtl_perception.ros.playback.pacing import Pacer
from smtl_perception.runtime.pack_files import find_packs
from smtl_perception.srv import LoadTask, Teach
from tools.real_bags import RATE_HZ, write_tabletop
from tools.stress import LoadFeed, SerialisedFrame, read_serialised_frames, resident_mb

_LOOP_FRAMES = 150
_SWAP_PERIOD_S, _DEATH_PERIOD_S, _DEAD_S = 10.0, 60.0, 3.0
_SHOWING_PERIOD_S, _SHOWING_S = 45.0, 4.0
_MOST_GROWTH, _LEAST_ANSWERED, _LONGEST_SWAP_S = 0.05, 0.99, 0.5


def main(
    packs: list[Path],
    data: Annotated[Path, typer.Option(envvar="SMTL_DATA", help="The folder of real data sets.")],
    minutes: float = 30.0,
    rate_hz: int = RATE_HZ,
    threads: int = 2,
    boxes: str = "auto",
    max_objects: int = MAX_OBJECTS,
    busy: Annotated[int, typer.Option(help="How many other programs compete for the processor.")] = 3,
) -> None:
    """Print what happened, and fail on a crash, growing memory or a failed showing.

    With --busy 0, unanswered frames and slow swaps fail too.
    """
    with TemporaryDirectory() as scratch, _busy_programs(busy):
        frames = read_serialised_frames(write_tabletop(data, Path(scratch), _LOOP_FRAMES))
        folder = Path(scratch, "tasks")
        folder.mkdir()
        files = [Path(shutil.copy(file, folder)) for file in find_packs(packs).values()]
        options = {"threads": threads, "boxes": boxes, "max_objects": max_objects}
        with isolated_node([folder], options) as driver, ThreadPoolExecutor(2) as threads_pool:
            feed, stop = LoadFeed(driver), Event()
            swapping = threads_pool.submit(_swap, driver, files, stop)
            showing = threads_pool.submit(_show, driver, feed, stop)
            try:
                good, memory_mb = _stream(driver, feed, frames, minutes * 60, rate_hz)
            finally:
                stop.set()
            swaps, showings = swapping.result(), showing.result()
            time.sleep(2)
            answered, has_crashed = feed.complete(), driver.process.process.poll() is not None
    has_crashed |= driver.process.process.returncode != 0 or "Traceback" in driver.process.log
    lost_s = np.array([feed.sent_s[number] for number in good if number not in answered])
    share = 1 - len(lost_s) / len(good)
    # Each minute's median, since a swap holds two copies of a task for a moment.
    later_mb = [float(np.median(memory_mb[at : at + 60])) for at in range(60, len(memory_mb), 60)]
    later_mb = later_mb or memory_mb[-1:]
    growth = max(abs(mb / later_mb[0] - 1) for mb in later_mb)
    print(
        f"{', '.join(driver.tasks)}: {driver.precision}, {threads} thread(s), {rate_hz} Hz, {minutes:g} min"
    )
    print(f"crash: {'yes' if has_crashed else 'no'}")
    print(f"memory, less mapped files: {later_mb[0]:.0f} MB after the first minute, ", end="")
    print(f"{later_mb[-1]:.0f} MB at the end; ", end="")
    print(f"it strayed by at most {growth:.1%}, and peaked at {max(memory_mb):.0f} MB")
    print(f"answered: {len(good) - len(lost_s)} of {len(good)} good pairs ({share:.2%})")
    print(
        "node:", ", ".join(f"{key} {n}" for key, n in feed.diagnostics.items() if key.startswith("dropped"))
    )
    for way, spans in swaps.items():
        took_s = [end_s - start_s for start_s, end_s in spans] or [np.nan]
        lost = sum(int(((lost_s >= start_s) & (lost_s <= end_s)).sum()) for start_s, end_s in spans)
        print(
            f"swaps by {way}: {len(spans)}, {np.median(took_s):.3f} s median, {max(took_s):.3f} s longest; "
            f"{lost} frames lost during them"
        )
    is_slow = any(end_s - start_s > _LONGEST_SWAP_S for spans in swaps.values() for start_s, end_s in spans)
    print(f"showings: {sum(showings)} of {len(showings)} learned; busy programs: {busy}")
    print("received:", ", ".join(f"{topic} {n}" for topic, n in sorted(feed.received.items())))
    falls_behind = not busy and (share < _LEAST_ANSWERED or is_slow)
    raise typer.Exit(int(has_crashed or growth > _MOST_GROWTH or not all(showings) or falls_behind))


@contextmanager
def _busy_programs(number: int) -> Iterator[None]:
    programs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(number)]
    try:
        yield
    finally:
        for program in programs:
            program.kill()
            program.wait()


def _show(driver: NodeDriver, feed: LoadFeed, stop: Event) -> list[bool]:
    """Teach a room or an object, and forget it after the next wait. Return whether each was learned."""
    client, learned = driver.node.create_client(Teach, "perception/teach"), []

    def ask(action: int, kind: str) -> bool:
        request = Teach.Request(action=action, task=f"shown_{kind}", label="this", kind=kind)
        return bool(client.call(request).success)

    for kind in cycle(("place", "objects")):
        feed.listen_to_everything()
        if stop.wait(_SHOWING_PERIOD_S / 2):
            break
        has_started = ask(Teach.Request.START, kind)
        time.sleep(_SHOWING_S)
        learned.append(has_started and ask(Teach.Request.STOP, kind))
        feed.listen_to_everything()
        stop.wait(_SHOWING_PERIOD_S / 2 - _SHOWING_S)
        ask(Teach.Request.FORGET, kind)
    return learned


def _stream(
    driver: NodeDriver, feed: LoadFeed, frames: list[SerialisedFrame], length_s: float, rate_hz: int
) -> tuple[list[int], list[float]]:
    """Return the numbers of the good frames, and the node's memory at each second."""
    good, memory_mb, pacer, is_plugged_in = [], [], Pacer(catch_up_s=math.inf), True
    for tick in range(round(length_s * rate_hz)):
        pacer.wait(tick / rate_hz)
        if tick % rate_hz == 0:
            driver.process.check()
            # The system drops the libraries' unused pages when it likes, which would hide a leak.
            memory_mb.append(resident_mb(driver.process) - resident_mb(driver.process, "RssFile"))
        is_alive = not 0 <= tick / rate_hz % _DEATH_PERIOD_S - 33 < _DEAD_S
        if is_alive != is_plugged_in:
            is_plugged_in = is_alive
            (driver.connect_camera if is_alive else driver.disconnect_camera)()
        if is_alive:
            frame, is_broken = frames[tick % len(frames)], tick % 100 == 50
            number = feed.send(
                _broken(frame, tick // 100) if is_broken else frame, 1 + tick % len(frames) / rate_hz
            )
            good += [] if is_broken else [number]
    return good, memory_mb


def _broken(frame: SerialisedFrame, way: int) -> SerialisedFrame:
    ways = (
        frame._replace(rgb=frame.rgb.replace(b"rgb8", b"hsv8", 1)),
        frame._replace(rgb=frame.rgb[:1000]),
        frame._replace(depth=frame.depth[:1000]),
    )
    return ways[way % len(ways)]


def _swap(driver: NodeDriver, files: list[Path], stop: Event) -> dict[str, list[tuple[float, float]]]:
    """Return when each swap began and ended."""
    spans: dict[str, list[tuple[float, float]]] = {"service": [], "file": []}
    client = driver.node.create_client(LoadTask, "perception/load_task")
    first_s = time.monotonic()
    for turn in count():
        if stop.wait(first_s + (turn + 1) * _SWAP_PERIOD_S - time.monotonic()):
            break
        file, way = files[turn // 2 % len(files)], list(spans)[turn % 2]
        if way == "file":
            with staged(file, replace=True) as draft:
                shutil.copy(file, draft)
        start_s = time.monotonic()
        if way == "service":
            client.call_async(LoadTask.Request(pack=file.stem))
        while (
            driver.process.log.count("]: Replaced ") <= turn and time.monotonic() - start_s < _SWAP_PERIOD_S
        ):
            time.sleep(0.02)
        spans[way].append((start_s, time.monotonic()))
    return spans


if __name__ == "__main__":
    typer.run(main)
