"""The paper's head: one linear layer on both streams, with a quaternion that all labels share."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from smtl_perception.arrays import Array
from smtl_perception.tasks.rotation.arithmetic import HIT_DEG
from smtl_perception.training.heads.calibration import fit_hits, fit_temperature
from smtl_perception.training.heads.classifier import ABSTAIN_BELOW
from smtl_perception.training.learner import Fitted
from smtl_perception.training.training_set import TrainingSet


class PaperHead:
    """Its outputs are the logits and then, if there are `rotations` to learn, a quaternion (x, y, z, w)."""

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
