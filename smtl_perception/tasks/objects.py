"""What is this object?"""

from smtl_perception.arrays import Array
from smtl_perception.model import Pack, Tap
from smtl_perception.tasks.answers import ObjectAnswer, ObjectsAnswer
from smtl_perception.tasks.augmentation import Augmentation
from smtl_perception.tasks.base import Head, Kind, LinearHead, Observation, Rule
from smtl_perception.tasks.exemplars import EXEMPLARS, ExemplarHead
from smtl_perception.tasks.recipes import FastRecipe, PaperRecipe, cropped_input, paper_input
from smtl_perception.tasks.smoothing import TrackSmoother


class ObjectsHead(LinearHead):
    """A linear classifier, with exemplars if the task was taught by showing."""

    @classmethod
    def load(cls, pack: Pack) -> Head:
        """Return the variant that the pack holds."""
        return ExemplarHead(pack) if EXEMPLARS in pack.tensors else cls(pack)


class ObjectsRule(Rule[LinearHead]):
    """A label for each box, smoothed over the frames in which its object is tracked."""

    def decide(self, features: Array, observation: Observation) -> ObjectsAnswer:
        """Name each detection."""
        objects = []
        rows = zip(
            observation.findings.detections,
            observation.tracks,
            self.head.probabilities(features),
            strict=True,
        )
        for detection, track, probabilities in rows:
            guess = self.guess(self._smoother.update(track, probabilities))
            position_m, size_m = detection.extent or (None, None)
            objects.append(
                ObjectAnswer(
                    detection.box,
                    guess.status,
                    guess.label,
                    guess.confidence,
                    position_m,
                    id=track.id if track else None,
                    size_m=size_m,
                )
            )
        return ObjectsAnswer(self._kind, "known", objects)

    def no_data(self) -> ObjectsAnswer:
        """Answer for a frame in which no object could be looked for."""
        return ObjectsAnswer(self._kind, "no_data", [])

    def reset(self) -> None:
        """Forget earlier frames."""
        self._smoother = TrackSmoother()


OBJECTS = Kind(
    "objects",
    ObjectsHead,
    ObjectsRule,
    fast=FastRecipe(
        method="lora",
        streams=cropped_input([Tap("layer1"), Tap("layer2"), Tap("layer3")], [Tap("layer3")]),
        augmentation=(Augmentation(zoom=(0.85, 1.15), shift=0.06, roll_deg=12, mirror=True, light=0.2),),
        views=8,
        epochs=8,
        adam_rate=2e-3,
    ),
    paper=PaperRecipe("bat", paper_input(), epochs=30, adam_rate=1e-5, random_crop=True, mirror=False),
    per_box=True,
    how_to_show="Keep the object in the middle.",
)
