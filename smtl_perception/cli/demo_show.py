"""Running the demo, and showing it in the terminal."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.live import Live
from rich.table import Table

from smtl_perception.datasets.bags import read_frames
from smtl_perception.drawing import annotate
from smtl_perception.drawing.annotation import caption
from smtl_perception.drawing.video import new_video
from smtl_perception.errors import SmtlError
from smtl_perception.memory import keep_freed_memory
from smtl_perception.ros.imports import explained_imports
from smtl_perception.ros.playback.pacing import Pacer
from smtl_perception.runtime import Perception, load_backbone
from smtl_perception.scoring.drive import REACH_M, DriveScore, Truth, read_truths
from smtl_perception.tasks import Answer, LabelAnswer, Result
from smtl_perception.tasks.rotation.arithmetic import rotated_axes

DEMO = Path(__file__).parents[1] / "demo"
BAG, PACKS, TRUTH = DEMO / "evening", DEMO / "packs", DEMO / "truth.jsonl"
_QUESTIONS = {
    "objects": ("What is it?", f"objects within {REACH_M} m found and named"),
    "rotation": ("How is it turned?", "also within 20°"),
    "scene": ("What kind of room?", "frames"),
    "place": ("Which room?", "frames, Unknown in the untaught room"),
}

_Replies = Iterable[tuple[int, Result, float]]


def run_demo(video: Path, rate: float, *, replace: bool) -> None:
    """Play the drive, then print the scores and write the video."""
    console = Console(markup=False, highlight=False)
    console.print("These scenes are rendered, not real: a flat taught by day and driven in the evening.")
    console.print("One of its five rooms was never taught. The first run downloads the 47 MB backbone.")
    load_backbone()
    truths, tally = read_truths(TRUTH), DriveScore()
    results: dict[int, Result] = {}
    latencies_s = []
    with new_video(video, replace=replace) as add_picture:
        with _answers(console, rate) as (replies, span), Live(console=console, auto_refresh=False) as live:
            for index, result, latency_s in replies:
                results[index] = result
                latencies_s.append(latency_s)
                tally.add(result, truths[index])
                live.update(
                    _live_table(result, truths[index], f"Frame {index + 1} of {len(truths)}"), refresh=True
                )
        if not results:
            raise SmtlError(
                "The node answered no frame. Check that shared memory and loopback UDP are allowed."
            )
        for index, frame in enumerate(read_frames(BAG)):
            add_picture(annotate(frame.rgb, results.get(index, Result(frame.stamp, {}))), frame.stamp)
    console.print("\nAccuracy on the rendered drive")
    for name, (question, counted) in _QUESTIONS.items():
        right = tally.right[name]
        console.print(
            f"  {question:<19}{sum(right) / max(1, len(right)):>7.1%}  {sum(right)} of {len(right)} {counted}"
        )
    median_ms, worst_ms = 1000 * np.percentile(latencies_s, [50, 99])
    console.print(f"Answered {len(results)} of {len(truths)} frames.")
    console.print(f"Latency, {span}: median {median_ms:.0f} ms, 99th percentile {worst_ms:.0f} ms.")
    console.print(f"Annotated video: {video}", soft_wrap=True)


@contextmanager
def _answers(console: Console, rate: float) -> Iterator[tuple[_Replies, str]]:
    """Yield each frame's number, result and latency, and what that latency spans."""
    try:
        with explained_imports():
            from smtl_perception.ros.playback.bag_feed import BagFeed
            from smtl_perception.ros.playback.driver import isolated_node
    except SmtlError as error:
        console.print(f"{error}\nRunning the same tasks in this process instead, without the node.")
        with closing(Perception.load(PACKS)) as perception:
            yield _without_node(perception, rate), f"frame to answer in {perception.precision}"
        return
    keep_freed_memory()
    with isolated_node([PACKS]) as driver:
        console.print("The ROS 2 node is running, on this machine's loopback only.")
        yield BagFeed(driver).play(BAG, rate), f"publish to answer in {driver.precision}"


def _without_node(perception: Perception, rate: float) -> _Replies:
    pacer = Pacer(rate)
    for index, frame in enumerate(read_frames(BAG)):
        pacer.wait(frame.stamp or 0.0)
        start_s = time.monotonic()
        result = perception.process_frame(frame)
        yield index, result, time.monotonic() - start_s


def _live_table(result: Result, truth: Truth, title: str) -> Table:
    table = Table(title=title, width=80)
    table.add_column("Question", width=18)
    table.add_column("Answer", ratio=1, no_wrap=True)
    table.add_column("Truth", width=11)
    for name, (question, _) in _QUESTIONS.items():
        true = {"scene": truth.scene, "place": truth.place}.get(name, "")
        table.add_row(question, _in_words(result.tasks[name]), true)
    return table


def _in_words(answer: Answer) -> str:
    if isinstance(answer, LabelAnswer):
        return caption(answer)
    words = [
        f"{found.label} {_heading_deg(found.quaternion_xyzw):+.0f}°"
        if found.quaternion_xyzw
        else caption(found)
        for found in answer.objects
    ]
    return ", ".join(words) or "nothing in reach"


def _heading_deg(quaternion_xyzw: tuple[float, float, float, float]) -> float:
    """Return how far an object's front is turned from facing the camera."""
    front = rotated_axes(quaternion_xyzw)[0]
    return float(np.degrees(np.arctan2(front[0], -front[2])))
