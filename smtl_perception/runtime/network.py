"""One stream of one task, as compiled stages."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.model import Stream, Tap
from smtl_perception.runtime.engines import CompiledStage


@dataclass(frozen=True)
class StreamNetwork:
    """Pictures in, tapped features out. Its frozen stages are the very objects that other tasks hold."""

    stream: Stream
    stages: dict[str, CompiledStage]

    def run(self, pictures: Array, computed: dict[CompiledStage, Any] | None = None) -> dict[str, Any]:
        """Return every stage's output. With the same pictures and `computed`, a shared stage runs once."""
        computed = {} if computed is None else computed
        x = pictures
        for stage in self.stages.values():
            if stage not in computed:
                computed[stage] = stage(x)
            x = computed[stage]
        return {name: computed[stage] for name, stage in self.stages.items()}

    def resume(self, x: Any) -> dict[str, Any]:
        """Return the adapted stages' outputs, from the last shared stage's."""
        outputs = {}
        for name in self.stream.adapted:
            outputs[name] = x = self.stages[name](x)
        return outputs

    def tapped(self, tap: Tap, outputs: dict[str, Any]) -> Array:
        """Return one tap's features for each picture."""
        maps = self.stages[tap.stage].to_float(outputs[tap.stage])
        features: Array = tap.pool(maps, tap.averaging(*maps.shape[1:3]))
        return features

    def pool(self, outputs: dict[str, Any]) -> Array:
        """Return a row of features for each picture."""
        return np.concatenate([self.tapped(tap, outputs) for tap in self.stream.taps], axis=1)
