"""Which room is this?"""

import numpy as np
from msgspec.structs import replace

from smtl_perception.arrays import Array, softmax
from smtl_perception.model import Pack, Tap
from smtl_perception.tasks.answers import UNKNOWN, Answer, Guess, LabelAnswer
from smtl_perception.tasks.base import Head, Kind, Observation, Rule
from smtl_perception.tasks.place.filter import PlaceFilter, prior
from smtl_perception.tasks.place.memory import WEIGHTS, DescriptorProjection, PlaceMemory, cells_of
from smtl_perception.tasks.place.views import CHANGES
from smtl_perception.tasks.recipes import FastRecipe, PaperRecipe, frame_input, paper_input


def break_even(right_points: float, wrong_points: float) -> float:
    """Return the probability above which answering pays better than an abstention's zero."""
    return wrong_points / (wrong_points - right_points)


class PlaceHead(Head):
    """The taught rooms' keyframes, and the calibration of a match against them."""

    def __init__(self, pack: Pack) -> None:
        super().__init__(pack)
        cells, channels = cells_of(np.zeros(pack.header.input.length), pack.header.input).shape
        projection = pack.tensor("memory.projection", channels, None)
        keys = pack.tensor("memory.keys", None, cells, projection.shape[1])
        mean, night = pack.tensor("memory.mean", channels), pack.tensor("memory.night", channels + 1)
        self._describe = DescriptorProjection(mean, projection, night)
        self._memory = PlaceMemory(keys, pack.tensor("memory.rooms", len(keys)), len(self.labels))
        self._weights = np.array([pack.header.calibration[key] for key in WEIGHTS])
        self.labels = (*self.labels, UNKNOWN)

    def probabilities(self, features: Array) -> Array:
        """Return one frame's probability of each room and, last, of Unknown."""
        cells = cells_of(features, self.header.input)
        evidence = self._memory.evidence(self._describe(cells), self._describe.nightness(cells))
        return softmax(evidence @ self._weights)


class PlaceRule(Rule[PlaceHead]):
    """A taught room or Unknown for the frame, smoothed over the frames that have stamps."""

    def decide(self, features: Array, observation: Observation) -> LabelAnswer:
        """Name the room."""
        frame = observation.frame
        is_blank = self._is_blank(frame)
        single = prior(len(self.labels)) if is_blank else self.head.probabilities(features[0])
        smoothed = single if frame.stamp is None else self._filter.update(single, frame.stamp)
        guess = self._abstention if is_blank else self.guess
        return self._frame_answer(guess(smoothed), smoothed, single=guess(single))

    def guess(self, probabilities: Array) -> Guess:
        """Pick the likeliest of the rooms and Unknown; an abstention names the likeliest room."""
        best = super().guess(probabilities)
        if best.status == "abstain":
            return self._abstention(probabilities)
        return Guess("unknown", UNKNOWN, best.confidence) if best.label == UNKNOWN else best

    def no_data(self) -> Answer:
        """Answer for a frame that lacks the task's input."""
        return replace(super().no_data(), single=Guess("no_data"))

    def reset(self) -> None:
        """Forget earlier frames."""
        self._filter = PlaceFilter()

    def _abstention(self, probabilities: Array) -> Guess:
        return replace(super().guess(probabilities[:-1]), status="abstain")


_CELLS = Tap("layer3", 7, 5)
PLACE = Kind(
    "place",
    PlaceHead,
    PlaceRule,
    fast=FastRecipe(
        method="head",
        streams=frame_input([_CELLS], [_CELLS]),
        augmentation=CHANGES,
        views=1 + len(CHANGES),
        epochs=4,
        adam_rate=1e-3,
    ),
    # The paper has no place task, so this one is trained like its scenes.
    paper=PaperRecipe("head", paper_input(_CELLS), epochs=30, adam_rate=1e-4, random_crop=True, mirror=False),
    is_open_set=True,
    # A room is matched against views that the same camera took, however it is mounted.
    sees_upright=False,
    how_to_show="Drive through the room.",
)
