"""Checking that samples have what a task needs of them."""

from collections.abc import Sequence

import numpy as np

from smtl_perception.datasets.sample import Sample
from smtl_perception.errors import SmtlError
from smtl_perception.tasks import KINDS


def require(samples: Sequence[Sample], kind: str, input_name: str) -> None:
    """Name the first sample that lacks the depth or rotation that the task uses."""
    for sample in samples:
        if input_name != "rgb" and sample.depth is None:
            raise SmtlError(
                f"{sample.image} has no depth image, which {input_name} input needs. "
                "Add it, or train with --input rgb."
            )
        if KINDS[kind].has_rotation and sample.quaternion_xyzw is None:
            raise SmtlError(f"{sample.image} has no rotation. Give qx, qy, qz and qw in a labels.csv.")
    # This stops at the first reading, so sound data pays for one frame.
    if input_name != "rgb" and samples and not any(np.any(sample.load().depth_m) for sample in samples):
        if problems := samples[0].load().problems:
            raise SmtlError(f"{samples[0].depth}: {problems[0]}")
        raise SmtlError(
            f"{samples[0].depth} has no reading, nor has any other depth image, and {input_name} input needs "
            "depth. Record it again, or train with --input rgb."
        )
