"""The `~/teach` service."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from smtl_perception.errors import SmtlError
from smtl_perception.ros.tasks.manager import TaskManager, configured
from smtl_perception.ros.tasks.recorder import LONGEST_S, TeachingRecorder
from smtl_perception.ros.throttled_log import printable
from smtl_perception.ros.worker import Observer
from smtl_perception.srv import Teach
from smtl_perception.tasks import KINDS

if TYPE_CHECKING:
    from smtl_perception.teaching import Teacher


class TeachService:
    """One showing at a time. `handle` is slow, and is called from one thread that is not the executor's."""

    def __init__(
        self,
        manager: Callable[[], TaskManager | None],
        observers: list[Observer],
        observers_changed: Callable[[], None],
        logger: Any,
    ) -> None:
        self._current_manager, self._logger = manager, logger
        self._observers, self._observers_changed = observers, observers_changed
        self._recorder: TeachingRecorder | None = None

    def handle(self, request: Any) -> Any:
        """Act on a request, and report the task's labels as they then are."""
        actions: dict[int, Callable[[Any], tuple[str, dict[str, int]]]] = {
            Teach.Request.START: self._start,
            Teach.Request.STOP: partial(self._end, learn=True),
            Teach.Request.CANCEL: partial(self._end, learn=False),
            Teach.Request.FORGET: self._forget,
            Teach.Request.LIST: self._list,
        }
        if request.action not in actions:
            raise SmtlError(f"There is no action {request.action}. Give 0 to 4, as Teach.srv lists them.")
        message, frames = actions[request.action](request)
        return Teach.Response(
            success=True, message=printable(message), labels=list(frames), frames=list(frames.values())
        )

    def close(self) -> None:
        """Discard a showing that is under way."""
        if self._recorder:
            self._recorder.end(learn=False)

    def _start(self, request: Any) -> tuple[str, dict[str, int]]:
        self._require_idle()
        if not 0 <= request.seconds <= LONGEST_S:
            raise SmtlError(
                f"seconds is {request.seconds:g}; give up to {LONGEST_S:g}, or 0 to wait for STOP."
            )
        teacher, settings = self._teacher(request.task), self._manager().settings
        showing = teacher.show(request.task, request.label, request.kind or None)
        self._recorder = TeachingRecorder(
            request.task, showing, settings, request.seconds, self._run, self._ended
        )
        self._observers.append(self._recorder.observe)
        self._observers_changed()
        self._recorder.start()
        how = KINDS[showing.kind].how_to_show
        message = f"Teaching {request.task} ({showing.kind}) {showing.label!r}. {how}"
        if showing.dropped_labels:
            dropped = ", ".join(map(repr, showing.dropped_labels))
            message += f" labels.csv no longer lists {dropped}, which the task will lose unless you cancel."
        self._logger.info(message)
        return message, showing.taught

    def _end(self, request: Any, *, learn: bool) -> tuple[str, dict[str, int]]:
        recorder = self._recorder
        if recorder is None or request.task not in ("", recorder.task):
            raise SmtlError(f"{request.task or 'No task'} {'is not' if request.task else 'is'} being taught.")
        self._recorder = None
        recorder.end(learn=learn)
        if recorder.failure and learn:
            raise SmtlError(recorder.outcome)
        return recorder.outcome, recorder.showing.taught

    def _forget(self, request: Any) -> tuple[str, dict[str, int]]:
        self._require_idle()
        teacher, manager = self._teacher(request.task), self._manager()
        teacher.forget(request.task, request.label)
        message = f"{request.task} has forgotten {request.label!r}."
        if (pack := teacher.pack_of(request.task)).exists():
            self._run(pack)
        else:
            message += " That was its last label, so the task is gone."
            if manager.file_of(request.task):
                manager.retire(request.task)
        self._logger.info(message)
        return message, teacher.labels(request.task)

    def _list(self, request: Any) -> tuple[str, dict[str, int]]:
        if request.task:
            frames = self._teacher(request.task).labels(request.task)
            return f"{request.task} was taught {len(frames)} label(s).", frames
        if (recorder := self._recorder) and recorder.is_running:
            return f"{recorder.task} is being taught.", {recorder.showing.label: recorder.showing.frames}
        names = [name for teacher in self._teachers() for name in teacher.tasks()]
        return f"Taught tasks: {', '.join(names) or 'none'}.", {}

    def _run(self, pack: Path) -> None:
        # A node that was cleaned up during the showing finds the pack when it is configured again.
        if manager := self._current_manager():
            manager.load(str(pack))

    def _ended(self, recorder: TeachingRecorder) -> None:
        self._observers.remove(recorder.observe)
        if recorder.failure:
            self._logger.warning(recorder.outcome)
        else:
            self._logger.info(recorder.outcome)

    def _require_idle(self) -> None:
        if (recorder := self._recorder) and recorder.is_running:
            raise SmtlError(
                f"{recorder.task} is being taught {recorder.showing.label!r}. Stop or cancel that first, as "
                "with `smtl teach --cancel`."
            )

    def _manager(self) -> TaskManager:
        return configured(self._current_manager())

    def _teachers(self) -> list[Teacher]:
        # Fitting takes a while to import, which a node that is never taught need not pay.
        from smtl_perception.teaching import Teacher

        manager = self._manager()
        if not manager.folders.folders:
            raise SmtlError(
                "The node has no task folder to keep what it is taught. Make one, and start the node with "
                "tasks:=FOLDER, or with tasks:=FOLDER,builtin to keep the built-in tasks."
            )
        return [Teacher(folder, manager.perception.trunk) for folder in manager.folders.folders]

    def _teacher(self, task: str) -> Teacher:
        """Find the folder that has the task; a new task goes into the first."""
        manager, teachers = self._manager(), self._teachers()
        running = manager.file_of(task)
        holders = [t for t in teachers if t.pack_of(task).exists() or task in t.tasks()]
        if not holders and (away := [t.folder for t in teachers if manager.folders.is_away(t.folder)]):
            raise SmtlError(
                f"The task folder {away[0]} is missing or not mounted, and may hold {task}. Bring it back."
            )
        teacher = (holders or teachers)[0]
        if running and running != teacher.pack_of(task) and running.exists():
            raise SmtlError(f"The task {task} is {running}, which was not taught here. Choose another name.")
        if running and not running.exists() and not (holders and running == teacher.pack_of(task)):
            raise SmtlError(
                f"{task} is running, but {running} has gone, so teaching would replace all that it knows. "
                "Bring it back, or call unload_task to start afresh."
            )
        return teacher
