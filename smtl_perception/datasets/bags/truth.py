"""What a bag's `/truth` topic says about each frame: JSON in a std_msgs/String, just before its colour."""

from collections.abc import Sequence

import msgspec

from smtl_perception.datasets.sample import Corners, Quaternion, Sample
from smtl_perception.tasks.rotation.symmetry import Symmetry

TRUTH_TOPIC = "/truth"
TRUTH_TYPE = "std_msgs/msg/String"


class SampleTruth(msgspec.Struct, omit_defaults=True):
    """One sample of a frame. The fingerprint is its original's, which tells if a pack was trained on it."""

    label: str
    split: str | None = None
    group: str | None = None
    box: Corners | None = None
    quaternion_xyzw: Quaternion | None = None
    symmetry: Symmetry | None = None
    fingerprint: int | None = None


class FrameTruth(msgspec.Struct):
    """The samples of the colour image that has this stamp. `image` is its file's name."""

    stamp: float
    image: str
    samples: list[SampleTruth]


def truth_text(stamp_s: float, rows: Sequence[Sample]) -> str:
    """Describe one frame's samples."""
    samples = [
        SampleTruth(x.label, x.split, x.group, x.box, x.quaternion_xyzw, x.symmetry, x.fingerprint())
        for x in rows
    ]
    # A layout may give NumPy's numbers, and a file's name need not be valid text.
    name = rows[0].image.name.encode(errors="replace").decode()
    return msgspec.json.encode(FrameTruth(stamp_s, name, samples), enc_hook=float).decode()


def parse_truth(text: str) -> FrameTruth | None:
    """Read a message; None if another program uses the topic for something else."""
    try:
        return msgspec.json.decode(text, type=FrameTruth)
    except msgspec.DecodeError:
        return None
