"""One change to a taught task, made whole or not at all."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from safetensors.numpy import save

from smtl_perception.datasets import Sample
from smtl_perception.datasets.needs import require
from smtl_perception.datasets.splits import part_of
from smtl_perception.errors import SmtlError
from smtl_perception.model import Pack
from smtl_perception.model.pack import SEEN
from smtl_perception.outputs import SCRATCH, remove_abandoned, staged
from smtl_perception.runtime import Trunk, read_pack
from smtl_perception.runtime.task import networks_of
from smtl_perception.tasks import KINDS, UNKNOWN, Kind
from smtl_perception.tasks.objects import OBJECTS
from smtl_perception.tasks.place.kind import PLACE
from smtl_perception.teaching.frame_store import ROWS, FrameStore, sync_folder, version_of
from smtl_perception.teaching.packs import base_pack, fit_pack
from smtl_perception.training.features.saved import SavedFeatures
from smtl_perception.training.features.views import TrainingViews
from smtl_perception.training.training_set import even_shares

# A pack is fitted to no more frames than this, which bounds the wait after a showing.
FITTED_FRAMES = 1000
# The fingerprints of the frames that the table listed when the pack was last replaced. They tell a table
# that was edited from a pack that was taught somewhere else.
_HISTORY = ".listed"


class TaskUpdate:
    """A task's pack and open frame store, with the features of the frames that its next pack is fitted to."""

    def __init__(self, path: Path, store: FrameStore, kind: str | None, trunk: Trunk) -> None:
        self.path, self.store, self._trunk = path, store, trunk
        self._found = version_of(path), store.table_version
        remove_abandoned(draft.parent for draft in path.parent.glob(f"{SCRATCH}*/{path.name}"))
        self._fingerprints = {sample: sample.fingerprint() for sample in store.samples}
        # The fingerprints that the pack was fitted to, and those of its labels that the table has lost.
        self._trained_on: set[int] = set()
        self.dropped_labels: list[str] = []
        earlier = self._own_pack() if os.path.lexists(path) else None
        self.kind = self._kind(earlier, kind)
        self._base = base_pack(self.kind, earlier, trunk)
        self.input = self._base.header.input
        self._fitted: list[Sample] = []

    def load_features(self, samples: Sequence[Sample], new_frames: int) -> None:
        """Fetch the features of the frames that stay, with room for new ones."""
        recipe, header = self.kind.fast, self._base.header
        training = part_of(samples, "train")
        if reserved := [s.label for s in training if s.label.casefold() == UNKNOWN.casefold()]:
            raise SmtlError(
                f"{self.store.table}: the label {reserved[0]!r} is reserved for what was not taught. "
                "Rename it there, or forget it."
            )
        if samples and not training and not new_frames:
            raise SmtlError(f"{self.store.table}: no row with the split 'train' would be left. Mark some.")
        chosen = [training[index] for index in even_shares(training, FITTED_FRAMES)]
        require(chosen, self.kind.name, self.input.name)
        views = TrainingViews(self.input, self.kind.per_box, recipe.views, recipe.augmentation)
        adapter = hashlib.sha256(save(self._base.tensors)).hexdigest()
        network = self._trunk.engine.precision, header.shared_ranges_version, adapter
        networks = networks_of(self._base, self._trunk)
        self._features = SavedFeatures(
            self.store.folder, views, networks, repr(network), len(chosen) + new_frames
        )
        # On a full disk, this makes the room that forgetting needs.
        self._features.keep_only(self._fingerprints[sample] for sample in samples)
        for sample in chosen:
            self.add(sample)

    def add(self, sample: Sample) -> None:
        """Fit the next pack to this frame too."""
        if sample not in self._fingerprints:
            self._fingerprints[sample] = sample.fingerprint()
        self._features.append(sample, self._fingerprints[sample])
        self._fitted.append(sample)

    def grow(self, showing: Path, shown: Sequence[Sample]) -> None:
        """List more frames, then replace the pack: it must never know a frame that the table does not."""
        with self._staged(showing / ROWS) as draft:
            self.store.write_table(draft, shown)
        for folder in showing.parents[:2]:
            sync_folder(folder)
        with self._staged(self.path) as draft:
            draft.write_bytes(self._fit())
            if self._was_changed():
                self.store.keep(showing)
                raise SmtlError(
                    f"{self.path} or its labels.csv was changed in the meantime, so nothing was taught. "
                    f"The frames are kept: add the rows of {showing / ROWS} to labels.csv, or try again."
                )
            self._write_history()
            self._list([*self.store.samples, *shown])
            self.store.keep(showing)

    def shrink(self, samples: Sequence[Sample]) -> None:
        """Replace the pack, then list fewer frames. With none, the task ends."""
        self.store.mark(list(set(self.store.samples) - set(samples)), samples)
        content = self._fit() if samples else None
        if self._was_changed():
            raise SmtlError(f"{self.path} or its labels.csv was changed in the meantime. Try again.")
        if content:
            with self._staged(self.path) as draft:
                draft.write_bytes(content)
                self._write_history()
        else:
            self.path.unlink(missing_ok=True)
            sync_folder(self.path.parent)
            (self.store.folder / _HISTORY).unlink(missing_ok=True)
        self._list(samples)

    def discard_unlisted(self) -> None:
        """Delete the features of frames that were not taught after all."""
        self._features.keep_only(self._fingerprints[sample] for sample in self.store.samples)

    def _fit(self) -> bytes:
        chosen = even_shares(self._fitted, FITTED_FRAMES)
        self._features.select(chosen)
        self._fitted = [self._fitted[index] for index in chosen]
        fingerprints = [self._fingerprints[sample] for sample in self._fitted]
        pack = fit_pack(self._base, self.store.folder.name, self._fitted, self._features, fingerprints)
        return pack.to_bytes()

    def _list(self, samples: Sequence[Sample]) -> None:
        if samples:
            with self._staged(self.store.table) as draft:
                self.store.write_table(draft, samples)
        else:
            self.store.table.unlink()
        self.store.samples = list(samples)

    @staticmethod
    @contextmanager
    def _staged(path: Path) -> Iterator[Path]:
        with staged(path, replace=True) as draft:
            yield draft
        sync_folder(path.parent)

    def _was_changed(self) -> bool:
        return (version_of(self.path), version_of(self.store.table)) != self._found

    def _write_history(self) -> None:
        # With the old pack's frames too, since a kill may leave that pack in place.
        fingerprints = sorted(self._trained_on | set(self._fingerprints.values()))
        with self._staged(self.store.folder / _HISTORY) as draft:
            draft.write_text("\n".join(map(str, fingerprints)), encoding="ascii")

    def _own_pack(self) -> Pack:
        """Read the pack, unless it knows frames that were never in this frame store."""
        pack = read_pack(self.path)
        self._trained_on = set(pack.tensors.get(SEEN, np.empty(0)).tolist())
        missing = self._trained_on - set(self._fingerprints.values())
        lost_labels = set(pack.header.labels) - {sample.label for sample in self.store.samples}
        history = self.store.folder / _HISTORY
        if not missing:
            is_own = bool(self._trained_on)
        elif history.exists():
            once_listed = set(history.read_text("ascii", "replace").split())
            is_own = self.store.table.exists() and set(map(str, missing)) <= once_listed
        else:
            # With no history, the pack must share frames with the table, and the rest must be explained.
            has_its_labels = pack.header.training.data == self.store.folder.name and not lost_labels
            is_own = missing < self._trained_on and (
                has_its_labels or len(missing) <= self.store.unlisted_frames()
            )
        if not is_own:
            raise SmtlError(
                f"{self.path} was not made from the frames that {self.store.table} lists, so teaching would "
                "destroy what it knows. Restore its frames, teach a task of another name, or move that "
                "pack away."
            )
        self.dropped_labels = sorted(lost_labels) if missing else []
        return pack

    def _kind(self, earlier: Pack | None, asked: str | None) -> Kind:
        samples, name = self.store.samples, self.path.stem
        teachable = [kind.name for kind in KINDS.values() if kind.how_to_show]
        if earlier:
            kind = earlier.header.kind
        elif samples:
            kind = (OBJECTS if any(sample.box for sample in samples) else PLACE).name
        else:
            kind = asked or (name if name in teachable else PLACE.name)
        if kind not in teachable:
            raise SmtlError(
                f"A task of the kind {kind!r} cannot be taught by showing. "
                f"Choose {' or '.join(teachable)}, or use `smtl train`."
            )
        if asked and asked != kind:
            raise SmtlError(f"The task {name} is of the kind {kind}, not {asked}. Teach one of another name.")
        return KINDS[kind]
