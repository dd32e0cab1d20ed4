"""The `paper` recipe: the RGB-D Triathlon's own training."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from smtl_perception.arrays import Array, thinned
from smtl_perception.tasks.recipes import PaperRecipe
from smtl_perception.tasks.rotation.arithmetic import HIT_DEG
from smtl_perception.training.adapters.devices import usable_device
from smtl_perception.training.adapters.loop import TrainingLoop, run_loop
from smtl_perception.training.adapters.model import AdaptedStream
from smtl_perception.training.assignment import Adapted, Trained, TrainingJob
from smtl_perception.training.features.thumbnails import Thumbnails
from smtl_perception.training.heads.calibration import fit_hits, fit_temperature
from smtl_perception.training.heads.classifier import ABSTAIN_BELOW
from smtl_perception.training.learner import Fitted
from smtl_perception.training.training_set import TrainingSet

_MOMENTUM = 0.9
_WEIGHT_DECAY = 5e-5
_DROP_AFTER, _DROP_TO = 2 / 3, 0.1
# Below this, a higher rate adds noise and no learning.
_FEWEST_STEPS = 50
_CALIBRATION_SAMPLES = 256


def train_paper(job: TrainingJob, recipe: PaperRecipe) -> Trained:
    """Train every stage and the head together."""
    training_set, seed = job.training_set, job.options.seed
    frozen = None if job.method.adapts else Adapted.frozen(training_set.input, job.trunk)
    if frozen and job.learner.is_memory:
        return Trained(frozen, _fit_memory(job, frozen), epochs=0)
    device, rng = usable_device(job.options.device), np.random.default_rng(seed)
    thumbnails = Thumbnails(training_set, recipe, seed, job.progress, job.kind)
    head = PaperHead(training_set, thumbnails.rotations if job.kind.has_rotation else None, rng, device)
    method, backbone = job.method, job.trunk.weights_in_memory
    models = [
        AdaptedStream(
            s, method, backbone, method.start_stages(s.adapted, backbone, rng), device, learns_statistics=True
        )
        for s in training_set.input.streams
        if s.adapted
    ]

    def loss(samples: Array, epoch: int) -> Tensor:
        batches = thumbnails.pictures(samples, epoch)
        if frozen:
            runs = zip(frozen.networks, batches, strict=True)
            rows = [torch.from_numpy(network.pool(network.run(x))).to(device) for network, x in runs]
        else:
            rows = [tap for m, x in zip(models, batches, strict=True) for tap in m.features(x).values()]
        return head.loss(torch.cat(rows, dim=1), samples)

    epochs = job.options.epochs or recipe.epochs
    adapting = [x for model in models for x in model.parameters.values()]
    loop = TrainingLoop(
        state=[x for model in models for x in model.state.values()] + head.parameters,
        optimisers=optimisers(job, recipe, epochs, head.parameters, adapting),
        loss=loss,
        pace=pace,
        epochs=epochs,
        divisible=not models,
    )
    run_loop(loop, job, device)
    adapted = frozen or job.deployed([model.adapter() for model in models], thumbnails.pictures)
    if job.learner.is_memory:
        return Trained(adapted, _fit_memory(job, adapted), epochs)
    validation = training_set.validation
    held = validation if len(validation) else thinned(training_set.taught, _CALIBRATION_SAMPLES)
    served = job.cache_features(adapted, 1, [training_set.samples[index] for index in held])
    return Trained(adapted, head.fitted(served.features[np.arange(len(held)), 0], held), epochs)


def pace(done: float) -> float:
    """Drop the rates tenfold after two thirds of the run, which is epoch 20 of 30."""
    return 1.0 if done < _DROP_AFTER else _DROP_TO


def optimisers(
    job: TrainingJob, recipe: PaperRecipe, epochs: int, head: list[Tensor], adapter: list[Tensor]
) -> list[torch.optim.Optimizer]:
    """Return SGD for everything, or SGD for the head and Adam for a method with masks."""
    by_sgd = head if job.method.adam_travel else head + adapter
    sgd_rate = job.options.sgd_rate or recipe.sgd_rate
    sgd = torch.optim.SGD(by_sgd, sgd_rate, _MOMENTUM, weight_decay=_WEIGHT_DECAY, fused=True)
    if not job.method.adam_travel:
        return [sgd]
    least_rate = job.method.adam_travel / max(epochs * job.steps_per_epoch, _FEWEST_STEPS)
    adam_rate = job.options.adam_rate or max(recipe.adam_rate, least_rate)
    return [sgd, torch.optim.Adam(adapter, adam_rate, weight_decay=_WEIGHT_DECAY, fused=True)]


def _fit_memory(job: TrainingJob, adapted: Adapted) -> Fitted:
    """The paper has no memory, so it is fitted to the fast recipe's views."""
    cache = job.cache_features(adapted, job.kind.fast.views, job.training_set.samples)
    return job.learner(job.training_set, cache.features, cache.rotations).fit()


class PaperHead:
    """One linear layer on both streams: the logits, then for `rotations` one quaternion (x, y, z, w)."""

    def __init__(
        self,
        training_set: TrainingSet,
        rotations: Array | None,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self._training_set, self._rotations, self._labels = training_set, rotations, len(training_set.labels)
        length, outputs = training_set.input.length, self._labels + (0 if rotations is None else 4)
        initial = [rng.uniform(-1, 1, shape) / length**0.5 for shape in ((length, outputs), (outputs,))]
        self.parameters = [
            torch.tensor(x, dtype=torch.float32, device=device).requires_grad_() for x in initial
        ]

    def loss(self, features: Tensor, samples: Array) -> Tensor:
        """Return the cross-entropy, plus the mean angle in radians from the true rotations."""
        outputs = features @ self.parameters[0] + self.parameters[1]
        truth = torch.tensor(self._training_set.truth[samples], device=outputs.device)
        label_loss = functional.cross_entropy(outputs[:, : self._labels], truth)
        return label_loss if self._rotations is None else label_loss + self._angles(outputs, samples).mean()

    def fitted(self, features: Array, samples: Array) -> Fitted:
        """Return the head as a pack holds it, calibrated if these are validation samples."""
        weight, bias = (x.detach().cpu().numpy() for x in self.parameters)
        outputs, labels, truth = features @ weight + bias, self._labels, self._training_set.truth[samples]
        validated = len(self._training_set.validation) > 0
        factor = np.float32(fit_temperature(outputs[:, :labels], truth)[0] if validated else 1)
        tensors = {"head.weight": weight[:, :labels] * factor, "head.bias": bias[:labels] * factor}
        calibration = {"abstain_below": ABSTAIN_BELOW}
        right = outputs[:, :labels].argmax(axis=1) == truth
        if self._rotations is not None:
            hits = self._angles(torch.from_numpy(outputs), samples).numpy() < np.radians(HIT_DEG)
            tensors |= {"quaternion.weight": weight[:, labels:], "quaternion.bias": bias[labels:]}
            calibration |= fit_hits(np.linalg.norm(outputs[:, labels:], axis=1), hits)
            right &= hits
        return Fitted(tensors, float(right.mean()) if validated else None, calibration)

    def _angles(self, outputs: Tensor, samples: Array) -> Tensor:
        assert self._rotations is not None
        found = functional.normalize(outputs[:, self._labels :], dim=1)
        guesses = Rotation.from_quat(found.detach().cpu().numpy()).as_matrix()
        wanted = self._training_set.nearest_equivalent(samples, self._rotations[samples], guesses)
        cosines = (found * found.new_tensor(Rotation.from_matrix(wanted).as_quat())).sum(dim=1).abs()
        # The arc cosine's slope is infinite at 1.
        return 2 * cosines.clamp(max=1 - 1e-6).acos()
