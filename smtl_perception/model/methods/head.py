"""The backbone as a fixed feature extractor."""

from smtl_perception.model.methods.base import Method


class HeadOnly(Method):
    """Learns nothing but the head, so every stage can be shared."""

    name = "head"
    aliases = ("fe",)
    adapts = False
