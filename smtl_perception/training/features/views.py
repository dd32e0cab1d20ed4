"""The pictures that training makes of a sample."""

from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np
from scipy.spatial.transform import Rotation

from smtl_perception.arrays import Array
from smtl_perception.camera.encodings import camera_of, encode, unsheared
from smtl_perception.camera.geometry import turn_to_ray
from smtl_perception.camera.lens import quarter_turn
from smtl_perception.camera.orientation import turned_box, turned_frame, turns_to_upright
from smtl_perception.camera.regions import grown
from smtl_perception.datasets import Sample
from smtl_perception.model import InputSpec
from smtl_perception.tasks.augmentation import Change, mirrored


@dataclass(frozen=True)
class TrainingViews:
    """View 0 is the picture that serving would make; the `changes` make the others, in turn."""

    input: InputSpec
    per_box: bool
    count: int = 1
    changes: tuple[Change, ...] = (mirrored,)
    seed: int = 0
    # Whether a frame that knows which way is up is turned upright, as in serving.
    upright: bool = False

    def draw(self, sample: Sample, index: int) -> tuple[list[Array], Array]:
        """Return each stream's pictures of a sample, and the rotation that each view shows."""
        frame = sample.load()
        box = sample.box_in(frame) if self.per_box else (0, 0, *frame.size)
        turns = turns_to_upright(frame.up) if self.upright else 0
        frame, box = turned_frame(frame, turns), turned_box(box, turns, frame.size)
        region = grown(box, self.input.margin, frame.size)
        camera = camera_of(frame, per_box=self.per_box)
        rng = np.random.default_rng([self.seed, index])
        straight = unsheared(frame, region, self.input.crop) if self.count > 1 else frame
        changed = [change(straight, region, rng) for change in islice(cycle(self.changes), self.count - 1)]
        sources = [(frame, region), *((copy, (0, 0, *copy.size)) for copy, _ in changed)]
        pictures = [
            np.stack([encode(*source, camera, self.input.crop, s.encoding, s.size) for source in sources])
            for s in self.input.streams
        ]
        rotation = (
            quarter_turn(turns) @ Rotation.from_quat(sample.quaternion_xyzw or (0, 0, 0, 1)).as_matrix()
        )
        if self.input.rotations == "ray":
            rotation = turn_to_ray(box, frame.intrinsics).T @ rotation
        return pictures, np.stack([rotation, *(turn @ rotation for _, turn in changed)])
