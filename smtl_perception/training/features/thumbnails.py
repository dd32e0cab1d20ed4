"""The `paper` recipe's stored images, and its augmentation of them."""

import numpy as np
from msgspec.structs import replace

from smtl_perception.arrays import Array
from smtl_perception.camera import resize
from smtl_perception.camera.encodings import THUMBNAIL
from smtl_perception.progress import Progress
from smtl_perception.tasks import Kind
from smtl_perception.tasks.augmentation import mirrored
from smtl_perception.tasks.recipes import PaperRecipe
from smtl_perception.training.features.disk import DiskArray
from smtl_perception.training.features.parallel import for_each
from smtl_perception.training.features.views import TrainingViews
from smtl_perception.training.training_set import TrainingSet

_AREA_SHARE = (0.8, 1.0)
_ASPECT = 4 / 3


class Thumbnails:
    """Every sample at 100x100, on disk. Depth is mirrored before it is coloured, so normals stay right."""

    def __init__(
        self, training_set: TrainingSet, recipe: PaperRecipe, seed: int, progress: Progress, kind: Kind
    ) -> None:
        self._streams, self._random_crop, self._seed = training_set.input.streams, recipe.random_crop, seed
        small = tuple(replace(stream, width=THUMBNAIL[0], height=THUMBNAIL[1]) for stream in self._streams)
        views = TrainingViews(
            replace(training_set.input, streams=small),
            kind.per_box,
            1 + recipe.mirror,
            (mirrored,),
            upright=kind.sees_upright,
        )
        self.rotations = np.empty((len(training_set.samples), 3, 3))
        self._arrays = [
            DiskArray(len(training_set.samples), x) for x in views.draw(training_set.samples[0], 0)[0]
        ]

        def store(index: int) -> None:
            pictures, rotations = views.draw(training_set.samples[index], index)
            self.rotations[index] = rotations[0]
            for array, x in zip(self._arrays, pictures, strict=True):
                array[index] = x

        for_each("Reading images", store, len(training_set.samples), progress)

    def pictures(self, samples: Array, epoch: int | None = None) -> list[Array]:
        """Return each stream's batch, as served or as changed for an epoch. The streams change alike."""
        views, windows = np.zeros_like(samples), [np.s_[:, :]] * len(samples)
        if epoch is not None:
            rng = np.random.default_rng([self._seed, epoch, *samples.tolist()])
            views = rng.integers(self._arrays[0].shape[1], size=len(samples))
            windows = [random_window(rng) for _ in samples] if self._random_crop else windows
        batches = []
        for array, stream in zip(self._arrays, self._streams, strict=True):
            crops = (x[window] for x, window in zip(array[samples, views], windows, strict=True))
            batches.append(np.stack([resize(crop, stream.size) for crop in crops]))
        return batches


def random_window(rng: np.random.Generator) -> tuple[slice, slice]:
    """Choose 80 to 100% of a thumbnail, with an aspect from 3/4 to 4/3 as far as that fits."""
    area = rng.uniform(*_AREA_SHARE)
    aspect = min(_ASPECT, 1 / area) ** rng.uniform(-1, 1)
    width, height = round(THUMBNAIL[0] * (area * aspect) ** 0.5), round(THUMBNAIL[1] * (area / aspect) ** 0.5)
    x, y = rng.integers([THUMBNAIL[0] - width + 1, THUMBNAIL[1] - height + 1]).tolist()
    return slice(y, y + height), slice(x, x + width)
