"""Queries that imitate a second drive, on which a place memory is calibrated."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from smtl_perception.arrays import Array, thinned
from smtl_perception.tasks.place.filter import UNKNOWN_SHARE
from smtl_perception.tasks.place.memory import PlaceMemory, local_similarity
from smtl_perception.tasks.place.views import COLOUR_NIGHT, GREY_NIGHT, MOVED, OWN
from smtl_perception.training.training_set import TrainingSet

_MOST_QUERIES = 360
_MOST_RIVALS = 30
# Another drive never repeats a view, so a query may not use keyframes that are this similar to its own frame.
# On this scale, 0 is the typical best match in another room and 1 is a perfect match.
_NEAREST_VIEWS = (0.4, 0.15, 0.1)
_UNKNOWN_VIEWS = (OWN, MOVED, OWN, MOVED, COLOUR_NIGHT)
# A validation drive shows one light, so a third of its frames are given another.
_VALIDATION_VIEWS = (OWN, GREY_NIGHT, OWN, OWN, COLOUR_NIGHT, OWN)

# A sample, one of its views, and the keyframes that it may be matched against.
Query = tuple[int, int, Array]


@dataclass(frozen=True)
class CalibrationQueries:
    """Makes queries. `own_view` gives a sample's descriptors."""

    training_set: TrainingSet
    memory: PlaceMemory
    own_view: Callable[[int], Array]

    def queries(self) -> list[Query]:
        """Return views of the taught rooms, and views whose whole room is hidden."""
        training_set = self.training_set
        if len(frames := training_set.other_drive):
            everything = np.ones(len(self.memory.rooms), bool)
            asked = zip(thinned(frames, _MOST_QUERIES).tolist(), cycle(_VALIDATION_VIEWS))
            known = [(index, view, everything) for index, view in asked]
        else:
            frames = training_set.validation if training_set.input.adapts else training_set.taught
            known = list(self._from_further_away(frames))
        return known + list(self._in_hidden_rooms(frames, len(known) * UNKNOWN_SHARE / (1 - UNKNOWN_SHARE)))

    def _from_further_away(self, frames: Array) -> Iterator[Query]:
        rooms, truth = self.memory.rooms, self.training_set.truth
        rivals = [self._near(i, rooms != truth[i])[1].max(initial=0) for i in thinned(frames, _MOST_RIVALS)]
        thresholds = cycle(np.interp(_NEAREST_VIEWS, (0, 1), (np.median(rivals), 1)))
        frames = thinned(frames, _MOST_QUERIES)
        for index in frames.tolist():
            near, similarity = self._near(index, None)
            for _ in range(min(len(_NEAREST_VIEWS), _MOST_QUERIES // len(frames))):
                usable = np.ones(len(rooms), bool)
                usable[near[similarity > next(thresholds)]] = False
                yield index, MOVED, usable | (not usable[rooms == truth[index]].any())

    def _in_hidden_rooms(self, frames: Array, count: float) -> Iterator[Query]:
        """Hide each room in turn to imitate an untaught one. Each gets equally many queries."""
        rooms, truth, views = self.memory.rooms, self.training_set.truth, cycle(_UNKNOWN_VIEWS)
        hidden = np.intersect1d(truth[frames], rooms).tolist() if len(self.training_set.labels) > 1 else []
        for room in hidden:
            own, each = frames[truth[frames] == room], max(1, round(count / len(hidden)))
            for step in range(each):
                yield int(own[(2 * step + 1) * len(own) // (2 * each)]), next(views), rooms != room

    def _near(self, index: int, usable: Array | None) -> tuple[Array, Array]:
        descriptors = self.own_view(index)
        near = self.memory.shortlist(descriptors, usable)
        return near, local_similarity(self.memory.keys[near], descriptors)[0]
