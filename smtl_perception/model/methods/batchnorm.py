"""Per-task batch norm (Bilen and Vedaldi, 2017)."""

from smtl_perception.model.methods.base import Method


class BatchNorm(Method):
    """Learns only what every adapter has: each batch norm's scale and shift."""

    name = "batchnorm"
    aliases = ("bn",)
