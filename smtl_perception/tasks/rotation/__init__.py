"""The rotation kind: what is this object, and how is it turned?

- `kind`: the entry, its two heads and its rule.
- `arithmetic`: matrices and quaternions, without scipy.
- `symmetry`: the rotations in which an object looks the same.
"""
