"""Showing answers: `annotation` draws them on a frame, `tags` places their text, `video` writes MP4."""
