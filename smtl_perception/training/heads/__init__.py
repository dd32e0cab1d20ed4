"""Linear heads, fitted in closed form.

- `classifier`, `rotation`: the learners.
- `linear`, `calibration`: the least-squares fits, and turning their scores into probabilities.
"""
