"""Everything that needs torch.

- `fast`, `paper`: the two recipes, each with its losses.
- `model`, `loop`, `devices`: the network, the training loop with its checkpoints, and the processor.
- `eager`: inference in torch, which the speed benchmark compares against.
"""
