"""The speed benchmark, from packs and frames to measurements."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from smtl_perception import __version__
from smtl_perception.benchmark.saved import digest, load, save
from smtl_perception.benchmark.speed.engines import ENGINES, LAYOUTS, THREADS
from smtl_perception.benchmark.speed.exports import export
from smtl_perception.benchmark.speed.frame_timer import Capture, SideLoader
from smtl_perception.benchmark.speed.frames import BOX_COUNTS
from smtl_perception.benchmark.speed.packs import SpeedCase, sha256_of
from smtl_perception.benchmark.speed.peer import Peer, PeerFiles
from smtl_perception.benchmark.speed.timing import SideTiming, time_sides, trial_ms
from smtl_perception.datasets import Sample
from smtl_perception.datasets.sequences import by_frame, with_stamps
from smtl_perception.datasets.sources import frames_of
from smtl_perception.model import Pack
from smtl_perception.progress import Progress
from smtl_perception.runtime import Perception, load_backbone
from smtl_perception.scoring.evaluation import Report, read_test_part, run_trial
from smtl_perception.scoring.replay import Scorecard
from smtl_perception.tasks import KINDS

OURS = "smtl"
# PyTorch computes the same fp32 network as ONNX Runtime, so that is scored once.
_SCORED = ("openvino", "onnxruntime")


@dataclass(frozen=True)
class SpeedPlan:
    """What to measure. `scratch` holds this run's files, and `cache` those that a later run can use."""

    cases: Sequence[SpeedCase]
    captures: Sequence[Capture]
    engines: Sequence[str]
    rounds: int
    accuracy: bool
    scratch: Path
    cache: Path
    box_counts: Sequence[int] = BOX_COUNTS


class Comparison(NamedTuple):
    """Every side on the same tasks and boxes. Each peer ran in the fastest layout of its trial."""

    tasks: list[str]
    boxes: int
    timings: dict[str, SideTiming]
    trials_ms: dict[str, dict[str, float]]


class SpeedResults(NamedTuple):
    """The default packs' comparisons, one `paper` pack's, and each task's scores by side."""

    default: list[Comparison]
    paper: list[Comparison]
    scores: dict[str, dict[str, Report]]


def run_plan(plan: SpeedPlan, progress: Progress) -> SpeedResults:
    """Export the peers, then score and time every side."""
    backbone, cases, ours = load_backbone(), plan.cases, [case.ours for case in plan.cases]
    # A pack that cannot run is named before any time goes into the others.
    for path in (*ours, *(case.peer for case in cases)):
        Perception.load(path, threads=1)
    exports = {
        case.name: export(case, plan.engines, backbone, plan.captures, plan.scratch, plan.cache)
        for case in progress("Exporting the peers", cases, len(cases))
    }
    scores = {
        case.name: score(case, case.test, exports[case.name], plan.engines, plan.cache, progress)
        for case in cases
        if case.test and plan.accuracy
    }
    default = [_compare(plan, ours, exports, plan.engines, n, progress) for n in plan.box_counts]
    paper = [
        _compare(plan, [case.peer], {case.name: exports[case.name]}, ["openvino"], n, progress, paper=True)
        for case in cases
        if KINDS[case.kind].has_rotation and "openvino" in plan.engines
        for n in plan.box_counts
    ]
    return SpeedResults(default, paper, scores)


def _compare(
    plan: SpeedPlan,
    packs: list[Path],
    exports: Mapping[str, PeerFiles],
    engines: Sequence[str],
    boxes: int,
    progress: Progress,
    *,
    paper: bool = False,
) -> Comparison:
    captures = [capture._replace(boxes=capture.boxes[:boxes]) for capture in plan.captures]
    sides: dict[str, SideLoader] = {OURS: partial(Perception.load, packs, threads=THREADS)}
    trials_ms, load = {}, f"{len(packs)} task(s), {boxes} box(es)"
    for engine in progress(f"Tuning for {load}", engines, len(engines)):
        candidates = {
            layout.name: partial(Peer, exports, engine, layout, boxes, default_input=not paper)
            for layout in LAYOUTS
            if boxes > 1 or not layout.batched
        }
        trials_ms[engine] = times_ms = trial_ms(candidates, captures, 1 + plan.rounds // 4)
        sides[engine] = candidates[min(times_ms, key=times_ms.__getitem__)]
    timings = time_sides(f"Timing {load}", sides, captures, plan.rounds, progress)
    return Comparison(list(exports), boxes, timings, trials_ms)


def score(
    case: SpeedCase, test: Path, export: PeerFiles, engines: Collection[str], cache: Path, progress: Progress
) -> dict[str, Report]:
    """Score our pack afresh, and each peer unless that network's score on these samples is in `cache`."""
    samples = with_stamps(read_test_part(test))
    reports = {
        OURS: run_trial(case.ours, samples, precision="auto", threads=THREADS, progress=progress).report()
    }
    truths = [(x.fingerprint(), x.label, x.quaternion_xyzw, x.time, repr(x.symmetry)) for x in samples]
    for engine in (name for name in _SCORED if name in engines):
        networks = [files[ENGINES[engine].suffix].parent.name for files in export.networks]
        key = digest([__version__, version(engine), sha256_of(case.peer), networks, truths])
        file = cache / f"accuracy-{case.name}-{engine}-{key}.json"
        if (report := load(file, dict)) is None:
            report = _score_peer(case, export, engine, samples, progress)
            save(file, report)
        reports[engine] = report
    return reports


def _score_peer(
    case: SpeedCase, export: PeerFiles, engine: str, samples: list[Sample], progress: Progress
) -> Report:
    card, title = Scorecard({case.name: Pack.read(export.head)}, samples), f"{case.name}, {engine}"
    with closing(Peer({case.name: export}, engine, LAYOUTS[0])) as peer:
        for frame, boxes, *_ in progress(title, frames_of(samples), len(by_frame(samples))):
            # Without a stamp, no object is smoothed with those before it.
            still = replace(frame, stamp=None) if KINDS[case.kind].per_box else frame
            card.add(peer.process_frame(still, boxes or [(0, 0, *frame.size)]), frame.size)
    return card.reports(ENGINES[engine].precision)[case.name]
