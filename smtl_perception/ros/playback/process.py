"""The node in a process of its own."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from smtl_perception.errors import SmtlError
from smtl_perception.ros import main

_EXIT_TIMEOUT_S = 10.0


class NodeProcess:
    """Starts the node in this process's environment, and keeps what it prints."""

    def __init__(self, parameters: Mapping[str, Any], ros_arguments: Sequence[str] = ()) -> None:
        self._folder = TemporaryDirectory(prefix="smtl-node-")
        self._log_file = Path(self._folder.name, "log")
        self._final_log: str | None = None
        command = [sys.executable, "-m", main.__name__, "--ros-args", *ros_arguments]
        for name, value in parameters.items():
            command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False, default=str)}"]
        with self._log_file.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "--disable-external-lib-logs"], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    @property
    def log(self) -> str:
        """Everything that the node has printed."""
        return self._log_file.read_text(errors="replace") if self._final_log is None else self._final_log

    def check(self) -> None:
        """Raise the node's own words if it has ended."""
        if (status := self.process.poll()) is not None:
            last_words = "\n".join(self.log.strip().splitlines()[-10:]).removeprefix("error: ")
            raise SmtlError(f"The node ended with status {status}. {last_words}")

    def close(self) -> None:
        """End the node, by force if it does not go."""
        if self._final_log is not None:
            return
        self.process.terminate()
        try:
            self.process.wait(_EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._final_log = self.log
        self._folder.cleanup()
