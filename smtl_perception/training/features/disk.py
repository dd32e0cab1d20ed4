"""Arrays too large for memory."""

import shutil
import tempfile
import weakref
from threading import Lock
from typing import Any, Protocol

import numpy as np

from smtl_perception.arrays import Array
from smtl_perception.errors import SmtlError


class Rows(Protocol):
    """Samples x views x ..., wherever they are kept."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""

    def __len__(self) -> int: ...

    def __getitem__(self, key: Any, /) -> Array: ...


class DiskArray:
    """Samples x views x ..., in a nameless temporary file that not even a kill can leave behind.

    It is read and written, not mapped, so its size never counts as the process's memory.
    """

    def __init__(self, samples: int, like: Array) -> None:
        self.shape = (samples, *like.shape)
        self._dtype, self._view_bytes = like.dtype, like[0].nbytes
        if samples * like.nbytes > shutil.disk_usage(tempfile.gettempdir()).free / 2:
            raise SmtlError(
                f"{tempfile.gettempdir()} has too little room for a training cache of "
                f"{samples * like.nbytes >> 20} MiB. Free some, or set TMPDIR to a larger disk."
            )
        self._file, self._lock = tempfile.TemporaryFile(), Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self.shape[0]

    def __setitem__(self, sample: int, views: Array) -> None:
        with self._lock:
            self._file.seek(sample * self.shape[1] * self._view_bytes)
            self._file.write(np.ascontiguousarray(views, self._dtype).data)

    def __getitem__(self, key: Any) -> Array:
        """Read `[samples]` with every view, or `[samples, views]` pair by pair."""
        every_view = np.arange(self.shape[1])
        samples, views = key if isinstance(key, tuple) else (np.asarray(key)[..., None], every_view)
        places = np.asarray(samples * self.shape[1] + views)
        rows = np.empty((places.size, *self.shape[2:]), self._dtype)
        with self._lock:
            for row, place in zip(rows, places.ravel().tolist(), strict=True):
                self._file.seek(place * self._view_bytes)
                self._file.readinto(row.data)
        return rows.reshape(places.shape + self.shape[2:])
