"""A pack, checked and made ready to run."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from smtl_perception.errors import SmtlError
from smtl_perception.runtime.backbone import REPOSITORY, SHA256
from smtl_perception.runtime.trunk import Chain, Trunk, ranges_file
from smtl_perception.tasks.kinds import KINDS
from smtl_perception.tasks.kinds.base import Kind
from smtl_perception.tasks.methods import METHODS
from smtl_perception.tasks.names import task_name
from smtl_perception.tasks.pack import SUFFIX, Header, Pack


@dataclass(frozen=True)
class Task:
    """A running task."""

    header: Header
    chains: tuple[Chain, ...]
    rule: Kind

    @classmethod
    def activate(cls, path: Path, pack: Pack, trunk: Trunk) -> Task:
        """Fold and quantise a pack that `read_pack` returned for `path`."""
        header, method = pack.header, METHODS[pack.header.method]
        try:
            chains = tuple(
                trunk.adapted(
                    s, method, pack.adapter(s), header.ranges[s.encoding], header.shared_ranges_version
                )
                for s in header.input.streams
            )
            return cls(header, chains, KINDS[header.kind](pack))
        except (KeyError, ValueError) as error:
            raise SmtlError(
                f"{path}: the pack's parts do not fit together ({error}). Train it again."
            ) from error

    @property
    def kind(self) -> str:
        """The name of the task's kind."""
        return self.header.kind

    @property
    def per_box(self) -> bool:
        """Whether the task answers for each box, or for the frame."""
        return self.rule.per_box

    @property
    def needs_depth(self) -> bool:
        """Whether the task's input includes depth."""
        return self.header.input.name != "rgb"


def read_pack(path: Path) -> Pack:
    """Read a pack and check that this release can run it."""
    pack = Pack.read(path)
    header = pack.header
    if header.backbone_sha256 != SHA256:
        raise SmtlError(f"{path}: this pack was made for another backbone than {REPOSITORY}. Train it again.")
    for known, part in (
        (header.kind in KINDS, f"the kind {header.kind!r}"),
        (header.method in METHODS, f"the method {header.method!r}"),
        (ranges_file(header.shared_ranges_version).exists(), f"int8 ranges {header.shared_ranges_version}"),
    ):
        if not known:
            raise SmtlError(f"{path}: this pack needs {part}, from a newer release. Upgrade smtl_perception.")
    return pack


def open_packs(paths: Iterable[str | Path]) -> dict[str, tuple[Path, Pack]]:
    """Read the packs given as files or folders, by task name."""
    return {name: (file, read_pack(file)) for name, file in find_packs(paths).items()}


def find_packs(paths: Iterable[str | Path]) -> dict[str, Path]:
    """Name the packs given as files or as the folders that hold them."""
    found: dict[str, Path] = {}
    for given in paths:
        path = Path(given).expanduser()
        if not path.exists():
            raise SmtlError(f"{path}: there is no such pack or folder. Check the path, or run `smtl train`.")
        files = sorted(path.glob(f"[!.]*{SUFFIX}")) if path.is_dir() else [path]
        if not files:
            raise SmtlError(f"{path}: this folder holds no *{SUFFIX} pack. Make one with `smtl train`.")
        for file in files:
            other = found.setdefault(task_name(file), file)
            if other.resolve() != file.resolve():
                raise SmtlError(f"{other} and {file} would both be the task {file.stem!r}. Rename one.")
    if not found:
        raise SmtlError("No tasks were given. Name a pack or a folder of packs; `smtl train` makes them.")
    return found
