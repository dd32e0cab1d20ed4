"""Warnings that are logged once in a while, and remembered for the diagnostics."""

import math
import re
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

from smtl_perception.errors import SmtlError

_REPEAT_S = 30.0
_RECENT_S = 3.0
_REMEMBERED = 64
_LONGEST = 4000


class ThrottledLog:
    """Throttles by cause; rclpy throttles by line, which would hide a second cause."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log, self._lock = log, Lock()
        self._logged_s: dict[str, float] = {}
        self._latest: dict[str, tuple[float, str]] = {}

    def warn(self, text: str, cause: str | None = None) -> None:
        """Note a problem. Without a `cause`, texts that differ only in their numbers have the same."""
        text = printable(text)
        cause, now_s = cause or re.sub(r"[\d.]+", "", text), time.monotonic()
        with self._lock:
            if cause not in self._latest and len(self._latest) >= _REMEMBERED:
                self._latest.clear()
                self._logged_s.clear()
            self._latest[cause] = now_s, text
            if now_s - self._logged_s.get(cause, -math.inf) >= _REPEAT_S:
                self._logged_s[cause] = now_s
                self._log(text)

    @contextmanager
    def surviving(self, effect: str) -> Iterator[None]:
        """Turn any failure into a warning, since a dead thread would leave a node that looks alive."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            self.warn(f"{effect}: {explanation(error)}")

    def recent(self) -> list[str]:
        """Return the problems of the last few seconds."""
        with self._lock:
            return [text for at_s, text in self._latest.values() if time.monotonic() - at_s < _RECENT_S]


def explanation(error: BaseException) -> str:
    """Return a refusal's own words, or the traceback of anything unforeseen."""
    if isinstance(error, SmtlError):
        return printable(str(error))
    return printable("a fault in smtl_perception.\n" + "".join(traceback.format_exception(error)))


def printable(text: str) -> str:
    """Return text that ROS can carry, even if it quotes a file name that is not UTF-8."""
    return text[:_LONGEST].replace("\0", "?").encode(errors="replace").decode()
