"""A seeded renderer of a small flat, which gives the demo and the tests their data."""

from .dataset import generate

__all__ = ["generate"]
