"""Fitting a place memory: the `learner`, and the `queries` that calibrate it."""
