"""Comparing answers with the truth.

- `evaluation`, `replay`, `drive`: a pack on a data set, the node's answers on one, and the demo's drive.
- `measures`, `intervals`: the arithmetic of scores, and their uncertainty.
- `robotvision`, `results_file`: the RobotVision contest's score and file format.
- `triathlon`: the RGB-D Triathlon's scores.
"""

from smtl_perception.scoring.robotvision import ContestScore, evaluate

__all__ = ["ContestScore", "evaluate"]
