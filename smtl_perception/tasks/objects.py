"""What is this object?"""

from __future__ import annotations

from smtl_perception.arrays import Array
from smtl_perception.model.pack import Pack
from smtl_perception.tasks.answers import ObjectAnswer, ObjectsAnswer
from smtl_perception.tasks.base import Kind, LinearHead, Observation, Rule
from smtl_perception.tasks.exemplars import EXEMPLARS, ExemplarHead
from smtl_perception.tasks.smoothing import TrackSmoother


class ObjectsRule(Rule[LinearHead]):
    """A label for each box, smoothed over the frames in which its object is tracked."""

    def decide(self, features: Array, observation: Observation) -> ObjectsAnswer:
        """Name each detection."""
        objects = []
        rows = zip(observation.detections, observation.tracks, self.head.probabilities(features), strict=True)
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


def _load_head(pack: Pack) -> LinearHead:
    return ExemplarHead(pack) if EXEMPLARS in pack.tensors else LinearHead(pack)


OBJECTS = Kind("objects", _load_head, ObjectsRule, per_box=True, how_to_show="Keep the object in the middle.")
