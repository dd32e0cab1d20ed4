"""Features that are kept between runs, so that teaching a new label never waits for the old ones."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from smtl_perception import __version__
from smtl_perception.arrays import Array
from smtl_perception.datasets import Sample
from smtl_perception.runtime.network import StreamNetwork
from smtl_perception.training.features.cache import compute_features
from smtl_perception.training.features.views import TrainingViews

FOLDER = ".features"


class SavedFeatures:
    """Samples x views x features, at half precision.

    Each sample's are also kept in a file, named after all that decides them. A file that is missing, damaged
    or cannot be written only costs the time to compute it.
    """

    def __init__(
        self, folder: Path, views: TrainingViews, networks: Sequence[StreamNetwork], network: str, most: int
    ) -> None:
        self._folder, self._views, self._networks = folder / FOLDER, views, networks
        # A function is shown with its address, which differs from one process to the next.
        self._recipe = re.sub(r" at 0x\w+", "", repr((__version__, network, views)))
        self._rows, self._count = np.empty((most, views.count, views.input.length), np.float16), 0

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._rows[: self._count].shape

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, key: Any) -> Array:
        return np.asarray(self._rows[: self._count][key], np.float32)

    def append(self, sample: Sample, fingerprint: int) -> None:
        """Add a sample's features, from its file if that is sound."""
        file, row = self._file(fingerprint), self._rows[self._count]
        content = b""
        with suppress(OSError):
            content = file.read_bytes()
        if len(content) == row.nbytes + 4 and content[:4] == _checksum(content[4:]):
            row[:] = np.frombuffer(content, np.float16, offset=4).reshape(row.shape)
        else:
            row[:], _, _ = compute_features(sample, abs(fingerprint), self._views, self._networks)
            with suppress(OSError):
                self._folder.mkdir(exist_ok=True)
                file.write_bytes(_checksum(row.tobytes()) + row.tobytes())
        self._count += 1

    def select(self, samples: Sequence[int]) -> None:
        """Go on with only these samples, given in rising order."""
        for row, sample in enumerate(samples):
            self._rows[row] = self._rows[sample]
        self._count = len(samples)

    def keep_only(self, fingerprints: Iterable[int]) -> None:
        """Delete the files of all other samples, and of other recipes."""
        wanted = {self._file(fingerprint).name for fingerprint in fingerprints}
        with suppress(OSError):
            for file in () if self._folder.is_symlink() else self._folder.iterdir():
                if file.name not in wanted:
                    with suppress(OSError):
                        file.unlink()
            self._folder.rmdir()

    def _file(self, fingerprint: int) -> Path:
        return self._folder / hashlib.sha256(f"{self._recipe}{fingerprint}".encode()).hexdigest()[:24]


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")
