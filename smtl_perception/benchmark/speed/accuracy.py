"""Each side's accuracy on a task's test part."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from smtl_perception import __version__
from smtl_perception.benchmark.saved import digest, load, save
from smtl_perception.benchmark.speed.engines import ENGINES, LAYOUTS, THREADS
from smtl_perception.benchmark.speed.packs import SpeedCase, sha256_of
from smtl_perception.benchmark.speed.peer import Peer, PeerFiles
from smtl_perception.datasets import Sample
from smtl_perception.datasets.sequences import by_frame, with_stamps
from smtl_perception.datasets.sources import frames_of
from smtl_perception.model import Pack
from smtl_perception.progress import Progress
from smtl_perception.scoring import read_test_part, run_trial
from smtl_perception.scoring.evaluation import Report
from smtl_perception.scoring.replay import Scorecard
from smtl_perception.tasks import KINDS

OURS = "smtl"
# PyTorch computes the same fp32 network as ONNX Runtime, so that is scored once.
_SCORED = ("openvino", "onnxruntime")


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
