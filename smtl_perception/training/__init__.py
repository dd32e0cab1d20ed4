"""From labelled samples to a pack. Start at `job.train`. Only `adapters` imports torch.

- `options`, `training_set`: what the user chose, and the samples that follow from it.
- `assignment`: what a recipe is given and returns, and the pack that is made of it.
- `features`: the pictures and features of each sample.
- `learner`, `learners`: what fits a head, and which one a kind gets. They are in `heads` and `places`.
- `adapters`: gradient descent, for adapters and for the paper recipe.
"""

from smtl_perception.training.job import train
from smtl_perception.training.options import Options

__all__ = ["Options", "train"]
