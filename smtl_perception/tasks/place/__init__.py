"""The place kind: which taught room is this, if any?

- `kind`: the entry, its head and its rule.
- `memory`: descriptors, and matching them against the taught keyframes.
- `filter`: smoothing over time.
- `views`: the changes of light and standpoint that a place is trained with.
"""
