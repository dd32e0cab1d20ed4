"""How patches meet."""

from collections import defaultdict
from operator import add
from typing import NamedTuple

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.detection.patches import Patches

_TOUCH_M = 0.025


class Contact(NamedTuple):
    """Counts of a neighbour's cells near a patch's. A shared edge counts about twice its length."""

    touching: int
    # Side by side in the picture, at any depth.
    beside: int
    # Touching, with no valley between.
    smooth: int
    # The neighbour is not behind.
    covering: int


# For each patch, by number, its contact with each neighbour.
Contacts = dict[int, dict[int, Contact]]


def find_contacts(patches: Patches, z: Array) -> Contacts:
    """Count where patches are near each other in the picture."""
    flat, valley, width = patches.numbers.ravel(), patches.valley.ravel(), z.shape[1]
    # The last stride reaches across the shadow that a depth camera casts beside an object.
    strides, filled = (2, 2 * width, 4), flat > 0
    starts = [((flat[:-n] != flat[n:]) & filled[:-n] & filled[n:]).nonzero()[0] for n in strides]
    # A row's end is not next to the following row's start.
    starts = [some[some % width < width - n % width] for some, n in zip(starts, strides, strict=True)]
    first = np.concatenate(starts)
    stride = np.repeat(strides, [len(some) for some in starts])
    middle, second = first + stride // 2, first + stride
    gap_m, close = z.take(second) - z.take(first), stride != strides[-1]
    touching = np.abs(gap_m) < _TOUCH_M
    smooth = touching & close & filled[middle] & ~(valley[first] | valley[middle] | valley[second])
    size = int(flat.max()) + 1
    pairs = flat[first].astype(np.intp) * size + flat[second]
    kinds = touching, slice(None), smooth, close & (gap_m < _TOUCH_M), close & (gap_m > -_TOUCH_M)
    counts = np.array([np.bincount(pairs[kind], minlength=size * size) for kind in kinds]).reshape(
        5, size, size
    )
    # Seen from its other end, a pair swaps the last two kinds.
    counts = counts[:4] + counts[[0, 1, 2, 4]].transpose(0, 2, 1)
    own, other = counts[1].nonzero()
    contacts: Contacts = defaultdict(dict)
    for a, b, contact in zip(own.tolist(), other.tolist(), counts[:, own, other].T.tolist(), strict=True):
        contacts[a][b] = Contact._make(contact)
    return contacts


def hand_over(contacts: Contacts, number: int, host: int) -> None:
    """Count a patch's contacts as its host's."""
    for other, outward in contacts.pop(number, {}).items():
        inward = contacts[other].pop(number)
        if other != host:
            for known, key, contact in ((contacts[host], other, outward), (contacts[other], host, inward)):
                known[key] = Contact._make(map(add, known[key], contact)) if key in known else contact
