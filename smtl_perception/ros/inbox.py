"""The hand-over from the executor's thread to the worker: the newest pair, and nothing older."""

from __future__ import annotations

import time
from collections import deque
from threading import Condition
from typing import Any

from smtl_perception.camera.messages import RECENT_INFOS, stamp_s
from smtl_perception.camera.pairing import Pair, Pairer


class Inbox:
    """Pairs messages without decoding them. `paired` counts colour that found its depth."""

    def __init__(self, pairer: Pairer) -> None:
        self.paired = 0
        self._pairer = pairer
        self._infos: deque[Any] = deque(maxlen=RECENT_INFOS)
        self._newest: Pair | None = None
        self._closed = False
        self._changed = Condition()

    def add_colour(self, message: Any) -> None:
        """Take a colour message."""
        with self._changed:
            self._keep(self._pairer.add_colour(message, stamp_s(message), time.monotonic()))
            self._changed.notify()

    def add_depth(self, message: Any) -> None:
        """Take a depth message."""
        with self._changed:
            self._keep(self._pairer.add_depth(message, stamp_s(message), time.monotonic()))
            if self._newest:
                self._changed.notify()

    def add_info(self, message: Any) -> None:
        """Take a CameraInfo message."""
        with self._changed:
            self._infos.append(message)

    def take(self) -> tuple[Pair, list[Any]] | None:
        """Wait for a pair that has not been taken, and return it with the recent calibrations."""
        with self._changed:
            while not self._closed:
                now_s = time.monotonic()
                self._keep(self._pairer.poll(now_s))
                if pair := self._newest:
                    self._newest = None
                    return pair, list(self._infos)
                deadline_s = self._pairer.deadline_s
                self._changed.wait(None if deadline_s is None else deadline_s - now_s)
        return None

    def close(self) -> None:
        """Make `take` return None from now on."""
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _keep(self, pairs: list[Pair]) -> None:
        self.paired += sum(pair.depth is not None for pair in pairs)
        if pairs:
            self._newest = pairs[-1]
