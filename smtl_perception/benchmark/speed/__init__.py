"""Times our tasks against peers: one fine-tuned network for each task, on another engine.

A side is our runtime or one peer. `packs` and `frames` provide the inputs. `exports` converts a peer, and
`peer` runs it on one of `engines`. `runner` scores the sides and times them (`timing`, `frame_timer`).
`summary` and `report` give the JSON, the tables and the plot.
"""
