"""The backbone's stages, frozen and shared or adapted and a task's own."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import msgspec
import numpy as np

from smtl_perception.arrays import Array, Tensors
from smtl_perception.runtime.graph import Ranges
from smtl_perception.runtime.network import Network
from smtl_perception.runtime.precision import usable_precision
from smtl_perception.runtime.providers import usable_provider
from smtl_perception.tasks.methods.base import Method
from smtl_perception.tasks.streams import Stream, Tap

RANGES_VERSION = 1


def ranges_file(version: int) -> Path:
    """Return where a version of the frozen stages' int8 ranges is kept. A released one never changes."""
    return Path(__file__).with_name(f"ranges_v{version}.json")


@cache
def shared_ranges(version: int) -> dict[str, dict[str, tuple[float, float]]]:
    """Return the frozen stages' ranges for each encoding. No task has a say in them."""
    content = ranges_file(version).read_bytes()
    return msgspec.json.decode(content, type=dict[str, dict[str, tuple[float, float]]])


@dataclass(frozen=True)
class Chain:
    """One stream of one task: a network for each stage."""

    stream: Stream
    networks: dict[str, Network]

    def run(
        self, pictures: Array, done: dict[Network, Array] | None = None, *, spread: bool = False
    ) -> dict[str, Array]:
        """Return every stage's output. Chains given the same pictures and `done` run a shared stage once."""
        done = {} if done is None else done
        x = pictures
        for network in self.networks.values():
            if network not in done:
                done[network] = network.spread(x) if spread else network(x)
            x = done[network]
        return {stage: done[network] for stage, network in self.networks.items()}

    def resume(self, x: Array) -> dict[str, Array]:
        """Return the adapted stages' outputs, from the last shared stage's."""
        outputs = {}
        for stage in self.stream.adapted:
            outputs[stage] = x = self.networks[stage](x)
        return outputs

    def tapped(self, tap: Tap, outputs: dict[str, Array]) -> Array:
        """Return one tap's features for each picture."""
        maps = self.networks[tap.stage].grid.reals(outputs[tap.stage])
        features: Array = tap.pool(maps, tap.averaging(*maps.shape[1:3]))
        return features

    def pool(self, outputs: dict[str, Array]) -> Array:
        """Return a row of features for each picture."""
        return np.concatenate([self.tapped(tap, outputs) for tap in self.stream.taps], axis=1)


class Trunk:
    """Builds chains on one backbone, handing out the same network for the same frozen stage.

    `threads` is what each network may spread over.
    """

    def __init__(
        self, backbone: Mapping[str, Array], precision: str = "auto", provider: str = "cpu", threads: int = 1
    ) -> None:
        self.weights, self.threads = backbone, threads
        self.provider = usable_provider(provider)
        self.precision = usable_precision(precision, self.provider)
        self._frozen: dict[tuple[str, str, int], Network] = {}

    @cached_property
    def backbone(self) -> Tensors:
        """All the weights in memory, for training."""
        return dict(self.weights)

    def frozen(self, stream: Stream, version: int = RANGES_VERSION) -> Chain:
        """Return a stream through the plain backbone."""
        return Chain(stream, self._frozen_networks(stream.encoding, stream.stages, version))

    def adapted(
        self, stream: Stream, method: Method, adapter: Tensors, ranges: Ranges, version: int = RANGES_VERSION
    ) -> Chain:
        """Return a stream with its adapter folded into its own stages."""
        every_range = (
            {**shared_ranges(version)[stream.encoding], **ranges} if self.precision == "int8" else None
        )
        own = {stage: self._network(stage, method, adapter, every_range) for stage in stream.adapted}
        return Chain(stream, self._frozen_networks(stream.encoding, stream.shared, version) | own)

    def narrow(self, chains: Iterable[Chain]) -> None:
        """Keep these chains, the frozen stages and all later ones to one thread each."""
        self.threads = 1
        for network in (
            *self._frozen.values(),
            *(own for chain in chains for own in chain.networks.values()),
        ):
            network.narrow()

    def _network(self, stage: str, method: Method, adapter: Tensors, ranges: Ranges | None) -> Network:
        folded = method.fold([stage], ChainMap(adapter, self.weights))  # type: ignore[arg-type]
        return Network([stage], folded, ranges, self.provider, self.threads)

    def _frozen_networks(self, encoding: str, stages: Sequence[str], version: int) -> dict[str, Network]:
        ranges = shared_ranges(version)[encoding] if self.precision == "int8" else None
        for stage in stages:
            if (encoding, stage, version) not in self._frozen:
                self._frozen[encoding, stage, version] = self._network(stage, Method(), {}, ranges)
        return {stage: self._frozen[encoding, stage, version] for stage in stages}
