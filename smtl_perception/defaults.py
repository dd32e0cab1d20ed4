"""Defaults that the command line shares with the library. It imports nothing, so `smtl` starts quickly."""

# The frame rate assumed for images that carry no times.
DEFAULT_FPS = 5.0
