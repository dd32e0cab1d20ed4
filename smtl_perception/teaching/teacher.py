"""Teaching the tasks of one folder by showing, with no torch."""

from contextlib import ExitStack, closing
from pathlib import Path

from smtl_perception.datasets.files import normal_text
from smtl_perception.datasets.files.spelling import check_spellings, is_one_line
from smtl_perception.errors import SmtlError
from smtl_perception.model import pack
from smtl_perception.model.names import task_name
from smtl_perception.runtime import Trunk, load_backbone
from smtl_perception.tasks import UNKNOWN
from smtl_perception.teaching import frame_store
from smtl_perception.teaching.showing import Showing, disk_errors
from smtl_perception.teaching.update import TaskUpdate

MOST_LABELS = 200
_LONGEST_LABEL = 200


class Teacher:
    """Adds, extends and forgets labels. A task is `NAME.safetensors`, and its frames are in `NAME.taught`."""

    def __init__(self, folder: str | Path, trunk: Trunk | None = None) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self._had_folder = self.folder.is_dir()
        self._trunk = trunk or Trunk(load_backbone())

    def tasks(self) -> list[str]:
        """Name the tasks that have taught frames."""
        folders = self.folder.glob(f"*{frame_store.SUFFIX}")
        return sorted(folder.stem for folder in folders if frame_store.table_of(folder).exists())

    def labels(self, task: str) -> dict[str, int]:
        """Count the frames of each of a task's labels."""
        return frame_store.frames_by_label(
            frame_store.listed(self.pack_of(task).with_suffix(frame_store.SUFFIX))
        )

    def pack_of(self, task: str) -> Path:
        """Return where a task's pack belongs. Only a valid name has one, so it is always in the folder."""
        path = self.folder / f"{task}{pack.SUFFIX}"
        if path.name != f"{task}{pack.SUFFIX}" or not task:
            raise SmtlError(f"{task!r} cannot name a task. Give letters, digits and _, such as rooms.")
        task_name(path)
        return path

    def show(self, task: str, label: str, kind: str | None = None) -> Showing:
        """Begin to show a label, new or not. All that need not wait for the frames is done here."""
        label = _checked(label)
        with ExitStack() as cleanup, disk_errors(self.folder):
            update = self._open(task, kind, cleanup)
            taught = {sample.label for sample in update.store.samples}
            check_spellings(update.store.folder, taught, {label})
            if len(taught | {label}) > MOST_LABELS:
                raise SmtlError(f"{task} has reached the limit of {MOST_LABELS} labels. Teach another task.")
            return Showing(update, label, cleanup)

    def forget(self, task: str, label: str) -> None:
        """Remove a label and delete its frames. With its last label, the task goes too."""
        label = normal_text(label)
        with ExitStack() as cleanup, disk_errors(self.folder):
            update = self._open(task, None, cleanup)
            samples = update.store.samples
            others = [sample for sample in samples if sample.label != label]
            if len(others) == len(samples):
                known = ", ".join(map(repr, sorted({sample.label for sample in samples}))) or "none"
                raise SmtlError(f"{task} was not taught {label!r}. Its labels are: {known}.")
            update.load_features(others, 0)
            update.shrink(others)

    def _open(self, task: str, kind: str | None, cleanup: ExitStack) -> TaskUpdate:
        path = self.pack_of(task)
        if self._had_folder and not self.folder.is_dir():
            raise SmtlError(f"{self.folder} has gone. Bring it back, and try again.")
        # On a drive that ignores case, or in a copy to one, these would be one task.
        names = {
            file.stem for file in self.folder.glob("*") if file.suffix in (pack.SUFFIX, frame_store.SUFFIX)
        }
        if task not in names and (alike := [name for name in names if name.lower() == task.lower()]):
            raise SmtlError(f"The tasks {task} and {alike[0]} differ only in case. Spell it {alike[0]}.")
        frames = cleanup.enter_context(closing(frame_store.FrameStore(path.with_suffix(frame_store.SUFFIX))))
        return TaskUpdate(path, frames, kind, self._trunk)


def _checked(given: str) -> str:
    label = normal_text(given)
    if not 1 <= len(label) <= _LONGEST_LABEL:
        raise SmtlError(f"The label has {len(label)} characters; give 1 to {_LONGEST_LABEL}.")
    if not is_one_line(label):
        raise SmtlError(f"The label {label!r} holds a line break or a control character. Remove it.")
    if label.casefold() == UNKNOWN.casefold():
        raise SmtlError(f"The label {label!r} is reserved for what was not taught. Choose another.")
    return label
