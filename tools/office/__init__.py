"""A seeded renderer of an office floor, which stands in for the RobotVision contest's images."""

from .dataset import generate

__all__ = ["generate"]
