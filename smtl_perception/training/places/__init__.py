"""Fitting a place memory: the `learner`, its `descriptors`, and the `queries` that calibrate it."""
