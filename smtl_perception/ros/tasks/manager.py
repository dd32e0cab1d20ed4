"""The running tasks: loading, replacing and unloading them, on request or as their files change."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Lock, RLock, Thread
from typing import Any, Protocol

from smtl_perception.errors import SmtlError
from smtl_perception.file_version import FileVersion
from smtl_perception.memory import return_freed_memory
from smtl_perception.model.names import task_name
from smtl_perception.ros.settings import Settings
from smtl_perception.ros.tasks.folders import TaskFolders, version_of
from smtl_perception.ros.throttled_log import ThrottledLog, explanation, printable
from smtl_perception.runtime import CameraTask, Perception
from smtl_perception.runtime.pack_files import BUILTIN
from smtl_perception.tasks.place.kind import break_even

# How often the folders are looked at, and how soon again while a file is changing.
_POLL_S, _RECHECK_S = 0.1, 0.03
_FREE_MEMORY_AFTER_S = 0.5
# A file that is broken or missing for less than this may still be being copied.
PATIENCE_S = 2.0


class TaskOutputs(Protocol):
    """The tasks' topics, which must exist before a task's first answer."""

    def open(self, name: str, task: CameraTask) -> None:
        """Make ready for a task that is new, replaced or has another threshold."""

    def remove(self, name: str) -> None:
        """Withdraw a task."""


@dataclass
class _FileChange:
    version: FileVersion | None
    since_s: float
    was_tried: bool = False


class TaskManager:
    """Owns the node's Perception. Any thread may call it, and a refusal changes nothing."""

    def __init__(
        self,
        settings: Settings,
        outputs: TaskOutputs,
        logger: Any,
        *,
        before_load: Callable[[], None] = lambda: None,
        after_change: Callable[[], None] = lambda: None,
    ) -> None:
        self.settings, self.folders = settings, TaskFolders(settings.tasks)
        # Before the packs are read, so that a change meanwhile is not missed.
        self._handled = self.folders.scan()
        self.perception = _load_perception(self.folders.packs, settings)
        return_freed_memory()
        self._outputs, self._logger, self._warnings = outputs, logger, ThrottledLog(logger.warning)
        self._before_load, self._after_change = before_load, after_change
        self._files = dict(self.folders.packs)
        self._changes: dict[Path, _FileChange] = {}
        self._refused: dict[Path, str] = {}
        # Loading is slow, and `apply_settings` must not wait for it.
        self._loading, self._applying = RLock(), Lock()
        self._closed, self._swapped_s = Event(), time.monotonic()
        self._watcher = Thread(target=self._watch, name="watcher", daemon=True)
        self.apply_settings(settings)

    def watch(self) -> None:
        """From now on, follow the files."""
        if self.settings.tasks:
            self._watcher.start()

    def close(self) -> None:
        """Stop watching, and refuse whatever is asked later."""
        with self._loading:
            self._closed.set()
        if self._watcher.is_alive():
            self._watcher.join()
        self.perception.close()

    def file_of(self, name: str) -> Path | None:
        """Return a running task's pack; a built-in task has none."""
        file = self._files.get(name)
        return None if file and file.parent == BUILTIN else file

    def available(self) -> list[str]:
        """Name what `load` could add."""
        stems = {printable(file.stem) for file in self.folders.scan() if self.folders.holds(file)}
        return sorted(stems - self.perception.tasks.keys())

    def problems(self) -> list[str]:
        """Explain each pack in the folders that was refused."""
        return [*self._refused.copy().values(), *self._warnings.recent()]

    def load(self, request: str) -> str:
        """Run the pack that a request names, in place of any task of its name. Return that name."""
        with self._loading:
            return self._load(self.folders.find(request))

    def put(self, name: str, task: CameraTask, file: Path | None) -> None:
        """Run a prepared task from the next frame on. Its file, as it now is, will not be loaded again."""
        with self._loading, self._applying:
            if self._closed.is_set():
                raise SmtlError("The node is being cleaned up. Configure it again.")
            is_new = name not in self.perception.tasks
            self._configure_task(name, task)
            self._files.pop(name, None)
            if file:
                self._files[name] = file
                self._mark_handled(file, version_of(file))
            self.perception.put(name, task)
        self._swapped_s = time.monotonic()
        self._after_change()
        self._logger.info(f"{'Loaded' if is_new else 'Replaced'} {name} ({task.kind}).")

    def unload(self, name: str) -> None:
        """Stop a task. It stays off until it is loaded, or its file changes."""
        with self._loading, self._applying:
            if name not in self.perception.tasks:
                running = ", ".join(self.perception.tasks) or "none"
                raise SmtlError(f"No task {name!r} is running. These are: {running}.")
            self.perception.remove(name)
            self._files.pop(name, None)
            self._outputs.remove(name)
        self._swapped_s = time.monotonic()
        self._after_change()
        self._logger.info(f"Unloaded {name}.")

    def retire(self, name: str) -> None:
        """Stop a task whose pack is gone. A built-in task whose place it took comes back."""
        with self._loading:
            if builtin := self.folders.builtin.get(name):
                self._load(builtin)
            else:
                self.unload(name)

    def apply_settings(self, settings: Settings) -> None:
        """Give every task, now and later, the threshold that these settings call for."""
        with self._applying:
            self.settings = settings
            for name, task in self.perception.tasks.items():
                self._configure_task(name, task)

    def poll(self, now_s: float) -> None:
        """Act on each file that has changed, once it has stopped changing."""
        with self._loading:
            found = self.folders.scan(self._files.values())
            for file in sorted(found.keys() | self._handled.keys() | self._changes.keys()):
                version, change = found.get(file), self._changes.get(file)
                if version == self._handled.get(file):
                    self._changes.pop(file, None)
                elif change is None or change.version != version:
                    self._changes[file] = _FileChange(version, now_s)
                elif not self._closed.is_set():
                    self._handle_change(file, change, is_final=now_s - change.since_s >= PATIENCE_S)

    def _watch(self) -> None:
        freed_for_swap_s = 0.0
        while not self._closed.wait(_RECHECK_S if self._changes else _POLL_S):
            # A little later, since the worker holds the old task until its frame is done.
            if (
                freed_for_swap_s != self._swapped_s
                and time.monotonic() - self._swapped_s > _FREE_MEMORY_AFTER_S
            ):
                freed_for_swap_s = self._swapped_s
                return_freed_memory()
            with self._warnings.surviving("The task folders were not checked"):
                self.poll(time.monotonic())

    def _handle_change(self, file: Path, change: _FileChange, *, is_final: bool) -> None:
        if change.version is None:
            if is_final:
                self._mark_handled(file, None)
                self._handle_removal(file)
        elif is_final or not change.was_tried:
            change.was_tried = True
            try:
                self._load_changed(file)
            except Exception as error:  # noqa: BLE001 - one odd file must not stop the others.
                if is_final:
                    self._mark_handled(file, change.version)
                    kept = (
                        f"{file.stem} runs on as it was"
                        if file.stem in self.perception.tasks
                        else "Not loaded"
                    )
                    self._refused[file] = f"{kept}: {explanation(error)}"
                    self._logger.warning(self._refused[file])

    def _load_changed(self, file: Path) -> None:
        if not self.folders.holds(file):
            raise SmtlError(f"{file} is a link that leads out of the task folders. Copy the pack instead.")
        other = self._files.get(file.stem, file)
        if other.parent != BUILTIN and version_of(other) and other.resolve() != file.resolve():
            raise SmtlError(f"{other} is already the task {file.stem!r}. Rename {file}, or call load_task.")
        self._load(file)

    def _handle_removal(self, file: Path) -> None:
        if self._files.get(file.stem) != file:
            return
        if not self.folders.is_away(file.parent):
            self.retire(file.stem)
        else:
            # As when a drive is unmounted, which is no wish to stop a task.
            self._logger.warning(f"{file.parent} is gone; {file.stem} runs on as it was.")

    def _load(self, file: Path) -> str:
        name, version = task_name(file), version_of(file)
        self._before_load()
        self.put(name, self.perception.prepare(file), file)
        self._mark_handled(file, version)
        return name

    def _mark_handled(self, file: Path, version: FileVersion | None) -> None:
        for records in (self._handled, self._changes, self._refused):
            records.pop(file, None)
        if version:
            self._handled[file] = version

    def _configure_task(self, name: str, task: CameraTask) -> None:
        """Set a task's threshold, and make or update its topics."""
        settings = self.settings
        points = settings.right_points, settings.wrong_points
        threshold = settings.task(name).abstain_below
        if threshold < 0:
            has_own_points = points != (Settings.right_points, Settings.wrong_points)
            by_points = has_own_points and task.task.kind.is_open_set
            threshold = break_even(*points) if by_points else task.header.calibration["abstain_below"]
        task.rule.abstain_below = threshold
        self._outputs.open(name, task)


def _load_perception(files: Mapping[str, Path], settings: Settings) -> Perception:
    """Load exactly these packs, of which there may be none yet."""
    return Perception.load(
        files,
        threads=settings.threads,
        precision=settings.precision,
        provider=settings.provider,
        boxes=settings.own_boxes,
        max_objects=settings.max_objects,
        backbone=settings.backbone or None,
    )


def configured(manager: TaskManager | None) -> TaskManager:
    """Return the node's task manager for a request, which is refused while there is none."""
    if manager is None:
        raise SmtlError("The node is not configured. Use `ros2 lifecycle set NODE configure`.")
    return manager
