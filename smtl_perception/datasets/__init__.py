"""Reading labelled data and recordings. Each part imports only those listed before it.

- `files`: users' files, whatever their layout.
- `options`: what a user says about a source. `problems` logs what is wrong with its frames.
- `sample`: the type that every layout is read into. `sequences` stamps samples, `splits` divides them,
  `symmetries` applies `--symmetry`, and `needs` checks that they suit a task.
- `bags` and `video`: recordings.
- `layouts`: `read_dataset`, and a reader for each layout.
- `sources`: `read_source`, which yields frames from any of these, labelled or not.
"""

from smtl_perception.datasets.sample import Sample

__all__ = ["Sample"]
