"""Training the segmentation network on rendered scenes."""

from collections.abc import Iterator

import cv2
import numpy as np
import torch
from scipy.ndimage import find_objects
from torch import Tensor
from torch.nn import functional

from smtl_perception.arrays import Array
from smtl_perception.detection.channels import network_input
from smtl_perception.detection.grouping import (
    BOX_DISTANCES,
    BOX_UNIT_CELLS,
    EDGE_LOGITS,
    OBJECT_LOGITS,
    QUALITY_LOGIT,
    SURFACE_LOGIT,
)
from smtl_perception.detection.instances import FEWEST_CELLS
from tools.clutter.network import SegmentationNetwork
from tools.clutter.sensor import glare, noisy_colour, noisy_depth
from tools.clutter.tracer import HEIGHT, SURFACE, WIDTH

BATCH = 16
_SIMULATOR_SHARE = 0.7
_MUON_RATE, _ADAM_RATE = 0.008, 0.003
_WARM_UP_STEPS, _DECAY_SHARE = 50, 0.9
# Each cell of an object of this size weighs 1. Those of smaller objects weigh more.
_USUAL_CELLS = 250
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def is_unlit(rgb: Array) -> bool:
    """Whether a rendering has flat colours."""
    return bool(np.mean(rgb[1::2, ::2] == rgb[::2, 1::2]) > 0.85)


def example(rng: np.random.Generator, record: Array) -> tuple[Array, Array, Array, Array, Array]:
    """Return a rendering's input, labels and edges between objects, and each label's box and weight."""
    mirror = np.s_[:, :: rng.choice([-1, 1])]
    rgb, depth_mm, labels, echo = (
        np.ascontiguousarray(record[x][mirror]) for x in ("rgb", "depth_mm", "labels", "echo")
    )
    focal_cells, scale = float(record["focal_cells"]), np.float32(0.001 * rng.uniform(0.87, 1.15))
    depth_m = depth_mm * scale
    # A simulator's camera has flat colours and no faults.
    if is_unlit(rgb) and rng.random() < _SIMULATOR_SHARE:
        depth_m += rng.standard_normal(depth_m.shape, np.float32) * (0.0015 * rng.random()) * (depth_m > 0)
        depth_m *= echo > rng.choice([0, 0, 40])
    else:
        depth_m, rgb = noisy_depth(rng, depth_m, echo, labels, focal_cells), noisy_colour(rng, rgb)
    if rng.random() < 0.2:
        rgb = rgb.copy()
        glare(rng, rgb, depth_m)
    channels = network_input(rgb, depth_m, 1 / focal_cells)
    boxes, weights = (
        np.tile(np.array([0, 0, WIDTH, HEIGHT], np.float32), (SURFACE + 1, 1)),
        np.ones(SURFACE + 1, np.float32),
    )
    areas = np.bincount(labels.ravel(), minlength=SURFACE)
    for label, window in enumerate(find_objects(labels, SURFACE - 1), 1):
        if window:
            boxes[label] = window[1].start, window[0].start, window[1].stop, window[0].stop
            weights[label] = min(7, max(0.6, (_USUAL_CELLS / areas[label]) ** 0.7)) * (
                areas[label] >= FEWEST_CELLS
            )
    highest = cv2.dilate(np.where(labels == SURFACE, np.uint8(0), labels), _NEIGHBOURS)
    lowest = cv2.erode(np.where(labels == 0, np.uint8(SURFACE), labels), _NEIGHBOURS)
    return channels, labels, highest > lowest, boxes, weights


def loss_of(outputs: Tensor, labels: Tensor, edges: Tensor, boxes: Tensor, weights: Tensor) -> Tensor:
    """Return the losses of the object mask, the edges, the boxes, their quality and the surfaces."""
    outputs = outputs[:, :, : HEIGHT // 2].permute(0, 2, 3, 1).float()
    blocks = _in_blocks(labels).long()
    is_object = (blocks > 0) & (blocks < SURFACE)
    cell_weights = weights.gather(1, blocks.flatten(1)).view(blocks.shape)
    mask_loss = functional.binary_cross_entropy_with_logits(
        outputs[..., OBJECT_LOGITS], is_object.float(), cell_weights
    )

    owners = (blocks * is_object).amax(3)
    sample, row, column = at = owners.nonzero(as_tuple=True)
    at_edge = _in_blocks(edges)[at].float()
    on_objects = outputs[at]
    edge_loss = (
        functional.binary_cross_entropy_with_logits(
            on_objects[:, EDGE_LOGITS], at_edge, is_object[at] * (1 + at_edge), reduction="sum"
        )
        / blocks.numel()
    )
    centres = 2 * torch.stack([column, row], 1) + 1
    true, weight = boxes[sample, owners[at]], weights[sample, owners[at]]
    wanted = torch.cat([centres - true[:, :2], true[:, 2:] - centres], 1)
    found = BOX_UNIT_CELLS * on_objects[:, BOX_DISTANCES].clamp(max=5).exp() - 1
    shared = _area(torch.minimum(found, wanted))
    overlap = shared / (_area(found) + _area(wanted) - shared)
    distance = ((found + 2).log() - (wanted + 2).log()).abs().mean(1)
    box_loss = (weight * (1 - overlap + 0.5 * distance)).sum() / owners.numel()

    quality = torch.zeros(owners.shape).index_put(at, overlap.detach())
    quality_loss = functional.binary_cross_entropy_with_logits(
        outputs[..., QUALITY_LOGIT], quality, cell_weights.amax(3)
    )
    surface_loss = functional.binary_cross_entropy_with_logits(
        outputs[..., SURFACE_LOGIT], (blocks == SURFACE).float().mean(3)
    )
    return torch.stack([mask_loss, 1.5 * edge_loss, 1.3 * box_loss, 0.5 * quality_loss, 0.1 * surface_loss])


def _in_blocks(cells: Tensor) -> Tensor:
    return cells.view(-1, HEIGHT // 2, 2, WIDTH // 2, 2).transpose(2, 3).flatten(3)


def _area(distances: Tensor) -> Tensor:
    return (distances[:, :2] + distances[:, 2:]).clamp(min=0).prod(1)


def train(network: SegmentationNetwork, records: Array, steps: int, seed: int) -> Iterator[list[float]]:
    """Take a step for each list of losses that is yielded."""
    rng = np.random.default_rng(seed)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    # Muon takes matrices, so it gets each kernel's own memory as one.
    kernels = [p for p in network.parameters() if p.ndim == 4 and p.shape[2] > 1]
    matrices = [torch.nn.Parameter(p.detach().permute(0, 2, 3, 1).view(len(p), -1)) for p in kernels]
    others = [p for p in network.parameters() if p.ndim < 4 or p.shape[2] == 1]
    optimisers = (
        torch.optim.Muon(matrices, _MUON_RATE, weight_decay=0.03),
        torch.optim.AdamW(others, _ADAM_RATE, weight_decay=0.0, fused=True),
    )

    def rate_share(step: int) -> float:
        return min(1, (step + 1) / _WARM_UP_STEPS, (1 - step / steps) / _DECAY_SHARE)

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, rate_share) for optimiser in optimisers]
    for _ in range(steps):
        examples = [example(rng, records[index]) for index in rng.integers(len(records), size=BATCH)]
        channels, *targets = (torch.from_numpy(np.array(part)) for part in zip(*examples, strict=True))
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network.train()(channels.to(torch.bfloat16, memory_format=torch.channels_last))
        losses = loss_of(outputs, *targets)
        network.zero_grad()
        torch.autograd.backward(losses.sum())
        for kernel, matrix in zip(kernels, matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = kernel.grad.permute(0, 2, 3, 1).reshape(len(kernel), -1)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
        yield losses.tolist()
