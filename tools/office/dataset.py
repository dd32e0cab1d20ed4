"""Render the drives, and write them in the contest's layout or in COLD's."""

import math
from collections.abc import Collection, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from numpy.random import default_rng

from tools.flat.camera import Camera, Pose
from tools.flat.dataset import check_options, write_jpeg
from tools.flat.shapes import Array
from tools.flat.stage import open_stage

from .dwell import read_dwell
from .interior import build_interior
from .plan import COLD_LABELS, draw_floor
from .routes import DRIVES, plan_drive
from .scene import Scene

RATE_HZ = 5
FIRST_STAMP_S = 1_260_000_000
FAR_M = 40.0


def _write_contest(folder: Path, frames: Iterable[tuple[Array, Pose, str]]) -> None:
    folder.mkdir()
    for number, (rgb, _, area) in enumerate(frames, 1):
        write_jpeg(folder / f"{number}_Left_{area}.jpeg", rgb)


def _write_cold(folder: Path, frames: Iterable[tuple[Array, Pose, str]]) -> None:
    for part in ("std_cam", "localization"):
        (folder / part).mkdir(parents=True)
    with (folder / "localization/places.lst").open("w", encoding="utf-8") as places:
        for index, (rgb, pose, area) in enumerate(frames):
            stamp_s, yaw_rad = (
                FIRST_STAMP_S + index / RATE_HZ,
                math.remainder(math.radians(pose.yaw_deg), math.tau),
            )
            name = f"t{stamp_s:.6f}_x{pose.x_m:.6f}_y{pose.y_m:.6f}_a{yaw_rad:.6f}.jpeg"
            write_jpeg(folder / "std_cam" / name, rgb)
            places.write(f"{name} {COLD_LABELS[area]}\n")


def generate(
    out: Path,
    dwell_folder: Path,
    *,
    seed: int = 0,
    amount: float = 1.0,
    width_px: int = 320,
    drives: Collection[str] = (),
    cold: bool = False,
) -> dict[Path, int]:
    """Write the named drives, or all four, under `out`, and return each one's folder and number of frames."""
    check_options(seed, amount, width_px)
    names = [drive.name for drive in DRIVES]
    if strangers := set(drives) - set(names):
        raise ValueError(f"there is no drive {min(strangers)}; choose from {', '.join(names)}")
    folders = {
        drive: out / (drive.cold_name if cold else drive.name)
        for drive in DRIVES
        if drive.name in (drives or names)
    }
    for folder in folders.values():
        if folder.exists():
            raise ValueError(f"{folder} exists; remove it or choose another folder")
    dwell = read_dwell(dwell_folder)
    rng = default_rng([seed, len(DRIVES)])
    floor, counts = draw_floor(rng), {}
    out.mkdir(parents=True, exist_ok=True)
    with open_stage(Camera(width_px, FAR_M)) as stage, TemporaryDirectory(dir=out, prefix=".") as scratch:
        scene = Scene(floor, build_interior(floor, rng), stage)
        for drive, folder in folders.items():
            # With a stream each, a drive is the same whichever others are rendered.
            rng = default_rng([seed, DRIVES.index(drive)])
            poses = plan_drive(floor, drive, dwell, round(drive.frames * amount), rng)
            areas = [floor.area_at(pose.x_m, pose.y_m) for pose in poses]
            unfinished = Path(scratch, folder.name)
            (_write_cold if cold else _write_contest)(
                unfinished, zip(scene.film(drive, poses, rng), poses, areas, strict=True)
            )
            unfinished.rename(folder)
            counts[folder] = len(poses)
    return counts
