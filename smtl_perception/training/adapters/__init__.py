"""Everything that needs torch.

- `fast`, `objectives`: the fast recipe's adapters, and the loss for each learner.
- `paper`, `paper_head`: the paper recipe.
- `model`, `loop`, `checkpoint`, `devices`: the network, the training loop, resuming, and the processor.
- `eager`: inference in torch, which the speed benchmark compares against.
"""
