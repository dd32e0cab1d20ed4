"""The RGB-D Triathlon: trains and scores a grid of tasks, methods, inputs and seeds.

`grid` reads the YAML file, and `plan` lists its cells. `runner` runs each `cell`, here or on a `cluster`.
`serving` then loads each method's packs together. `summary` computes the scores, which
`report` writes with `tables`, `figures`, `caveats` and the figures quoted in `paper`.
"""
