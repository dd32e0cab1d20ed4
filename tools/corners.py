"""Compare rotations at the centre of rendered frames and near their corners: python -m tools.corners."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from numpy.random import Generator, default_rng
from scipy.spatial.transform import Rotation

from smtl_perception import Perception
from smtl_perception.arrays import Array
from smtl_perception.camera.regions import overlap
from smtl_perception.cli.demo_show import PACKS
from smtl_perception.errors import SmtlError
from smtl_perception.scoring.measures import calibration_error, rotation_error_deg
from smtl_perception.tasks.answers import ObjectAnswer, ObjectsAnswer
from smtl_perception.tasks.rotation.arithmetic import HIT_DEG
from tools.flat.camera import Camera, Pose
from tools.flat.dataset import WELL_VISIBLE, shuffled_labels
from tools.flat.layout import TAUGHT_ROOMS, build_flat, lay_table
from tools.flat.lighting import random_light
from tools.flat.renderer import Frame, ObjectTruth, open_renderer
from tools.flat.routes import table_view

CAMERA = Camera(640)
# A level camera also sees an object in its corner rolled about the ray; `corner` takes that roll out.
POSITIONS = ("centre", "corner", "corner, level camera")
_CORNERS = np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)])
_CLEARANCE_M = 0.16
# A detector's box, in shares of the true one's size: each edge's mean slack, and its deviation.
_SLACK, _JITTER = 0.04, 0.05
_LEAST_OVERLAP = 0.5

# One object from one point in space, at each of the positions.
Trial = dict[str, tuple[Frame, ObjectTruth]]


class Condition(NamedTuple):
    """Where the boxes come from, whether the intrinsics are given, and where in the frame the object is."""

    boxes: str
    corrected: bool
    position: str


@dataclass(frozen=True)
class Outcome:
    """The answer for an object, if it was found, and whether it has the right label and is under 20°."""

    answer: ObjectAnswer | None
    hit: bool


def _level_pose(eye: Pose, offset_m: Array, ray: Array) -> Pose:
    """Pan and tilt the camera until a unit ray of its optical frame points along `offset_m`."""
    (x, y, z), (right, down, forward) = offset_m / np.linalg.norm(offset_m), ray
    pitch = np.arcsin(-z / np.hypot(forward, down)) - np.arctan2(down, forward)
    yaw = np.arctan2(y, x) + np.arctan2(right, forward * np.cos(pitch) - down * np.sin(pitch))
    return replace(eye, yaw_deg=np.degrees(yaw), pitch_deg=np.degrees(pitch))


def _poses(eye: Pose, target_m: Array, corner: Array) -> tuple[Pose, Pose, Pose]:
    """Return a pose for each of the positions. The camera only turns, so it sees the same side in all."""
    offset_m = target_m - (eye.x_m, eye.y_m, eye.height_m)
    reach = np.array([CAMERA.cx_px, CAMERA.cy_px]) / CAMERA.focal_px - _CLEARANCE_M / np.linalg.norm(offset_m)
    ray = np.r_[corner * reach, 1] / np.hypot(np.linalg.norm(reach), 1)
    centred = _level_pose(eye, offset_m, np.array([0, 0, 1]))
    turn = Rotation.align_vectors([ray], [(0, 0, 1)])[0].as_matrix()
    right, down, forward = turn @ centred.world_to_camera()[:3, :3]
    yaw, pitch, roll = Rotation.from_matrix(np.transpose([forward, -right, -down])).as_euler(
        "ZYX", degrees=True
    )
    return centred, replace(eye, yaw_deg=yaw, pitch_deg=pitch, roll_deg=roll), _level_pose(eye, offset_m, ray)


def render_trials(count: int, seed: int) -> Iterator[Trial]:
    """Render objects on the tables of a flat that no pack was trained in, taking the corners by turns."""
    rng, done = default_rng([seed, 1000]), 0
    with open_renderer(build_flat(rng), CAMERA) as renderer:
        while done < count:
            room = TAUGHT_ROOMS[rng.integers(len(TAUGHT_ROOMS))]
            target, *others = lay_table(room, shuffled_labels(rng)[:3], rng)
            renderer.place([target, *others])
            light, trial = random_light(rng), {}
            poses = _poses(table_view(room, rng), target.position_m, _CORNERS[done % len(_CORNERS)])
            for position, pose in zip(POSITIONS, poses, strict=True):
                frame = renderer.render(pose, light)
                seen = [s for s in frame.objects if s.label == target.label and s.visible >= WELL_VISIBLE]
                if not seen:
                    break
                trial[position] = frame, seen[0]
            else:
                done += 1
                yield trial


def _outcome(
    perception: Perception, frame: Frame, truth: ObjectTruth, box: Array | None, corrected: bool
) -> Outcome:
    intrinsics = (CAMERA.focal_px, CAMERA.focal_px, CAMERA.cx_px, CAMERA.cy_px) if corrected else None
    result = perception.process(frame.rgb, frame.depth_mm, None, intrinsics, None if box is None else [box])
    (answer,) = result.tasks.values()
    assert isinstance(answer, ObjectsAnswer)
    found = max(answer.objects, key=lambda found: overlap(found.box, truth.box), default=None)
    if found is None or overlap(found.box, truth.box) < _LEAST_OVERLAP:
        return Outcome(None, hit=False)
    error_deg = rotation_error_deg(
        *Rotation.from_quat([found.quaternion_xyzw, truth.quaternion_xyzw]).as_matrix()
    )
    return Outcome(found, found.label == truth.label and bool(error_deg < HIT_DEG))


def measure(
    perception: Perception, trials: Iterable[Trial], rng: Generator
) -> dict[Condition, list[Outcome]]:
    """Run one rotation task on every trial, under every condition."""
    outcomes = defaultdict(list)
    for trial in trials:
        slack = rng.normal(_SLACK, _JITTER, 4) * (-1, -1, 1, 1)
        for position, (frame, truth) in trial.items():
            loose = truth.box + slack * np.tile(np.subtract(truth.box[2:], truth.box[:2]), 2)
            for boxes, box in (("detector", loose), ("depth", None)):
                for corrected in (True, False):
                    outcome = _outcome(perception, frame, truth, box, corrected)
                    outcomes[Condition(boxes, corrected, position)].append(outcome)
    return dict(outcomes)


def _row(outcomes: dict[Condition, list[Outcome]], condition: Condition) -> str:
    own, centred = outcomes[condition], outcomes[condition._replace(position=POSITIONS[0])]
    found = [(outcome.answer, outcome.hit) for outcome in own if outcome.answer]
    cells = [condition.boxes, condition.position, f"{len(found) / len(own):.1%}"]
    if found:
        hits = [hit for _, hit in found]
        gaps = [
            100 * (a.hit - b.hit) for a, b in zip(own, centred, strict=True) if a.answer and b.answer
        ] or [0]
        uncorrected = [
            outcome.hit for outcome in outcomes[condition._replace(corrected=False)] if outcome.answer
        ]
        known = [hit for answer, hit in found if answer.status == "known"]
        confidences = [answer.rotation_confidence or 0.0 for answer, _ in found]
        cells += [
            f"{np.mean(hits):.1%}",
            f"{np.mean(gaps):+.1f} ± {1.96 * np.std(gaps) / len(gaps) ** 0.5:.1f}",
            f"{np.mean(uncorrected or [False]):.1%}",
            f"{np.mean(confidences):.1%}",
            f"{calibration_error(confidences, hits):.3f}",
            f"{sum(known)} of {len(known)}",
        ]
    return f"| {' | '.join(cells)} |"


def report(outcomes: dict[Condition, list[Outcome]]) -> str:
    """Return a Markdown table. Shares are of the objects found, and gaps are paired, with 95% intervals."""
    titles = ["Boxes", "Position", "Found", "Under 20°", "Points from centre", "Without intrinsics"]
    titles += ["Mean confidence", "Calibration error", "Right when `known`"]
    conditions = sorted(condition for condition in outcomes if condition.corrected)
    rows = [_row(outcomes, condition) for condition in conditions]
    return "\n".join([f"| {' | '.join(titles)} |", "|---" * len(titles) + "|", *rows])


def main(
    pack: Annotated[
        Path, typer.Argument(help="A rotation pack of the flat's objects.", show_default="the demo's")
    ] = PACKS / "rotation.safetensors",
    objects: Annotated[int, typer.Option(min=1, help="Objects to render, each in three frames.")] = 500,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the flat, the views and the boxes.")] = 0,
) -> None:
    """Print how often a rotation is right at the centre and near the corners of 640x480 frames."""
    try:
        perception = Perception.load(pack, threads=1)
    except SmtlError as error:
        raise typer.BadParameter(str(error)) from error
    if [task.header.kind for task in perception.tasks.values()] != ["rotation"]:
        raise typer.BadParameter(f"{pack} is not one rotation pack; make one with `smtl train rotation`.")
    print(report(measure(perception, render_trials(objects, seed), default_rng(seed))))


if __name__ == "__main__":
    typer.run(main)
