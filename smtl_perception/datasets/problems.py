"""Telling the user what is wrong with a recording's frames, without repeating it for each."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
_log = logging.getLogger(__name__)


class ProblemLog:
    """Logs each cause once. Sentences that differ only in their numbers have the same cause."""

    def __init__(self, source: Path) -> None:
        self._source, self._causes = source, set[str]()

    def report(self, problems: Iterable[str]) -> None:
        """Log the problems whose causes are new."""
        for problem in problems:
            if (cause := _NUMBER.sub("", problem)) not in self._causes:
                _log.warning("%s: %s", self._source, problem)
            self._causes.add(cause)
