"""Showing answers: `annotation` draws them on a frame, `tags` places their text, `video` writes MP4."""

from smtl_perception.drawing.annotation import annotate

__all__ = ["annotate"]
