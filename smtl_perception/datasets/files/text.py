"""Reading a user's file as bytes, text, JSON or YAML, within a size limit."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import yaml

from smtl_perception.datasets.files.spelling import trimmed
from smtl_perception.errors import SmtlError

MAX_BYTES = 1 << 30
# What Windows programs and older Mac programs write.
_CODE_PAGES = ("cp874", "cp932", "gb18030", "cp949", "cp950", *(f"cp{n}" for n in range(1250, 1258)))
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "mac-roman", *_CODE_PAGES)
_WORD_BEYOND_ASCII = re.compile(rb"(?<![A-Za-z])[A-Za-z]*[\x80-\xff][^\s,;/]*")
_START_BYTES = 1 << 16
_FIX = 'Save it as UTF-8, which a spreadsheet calls "CSV UTF-8".'
# Fewer letters than this cannot tell code pages apart, so only a Western reading of them is believed.
_LEAST_DISTINCT_LETTERS = 4
_MAX_YAML_DEPTH = 64
# Text copied from a page or a spreadsheet has these where YAML wants spaces.
_ODD_SPACES = re.compile(r"^[ \xa0]+|(?<=[:,-])[ \xa0\t]+|(?<=\S)[ \xa0\t]+(?=#|\r?$)", re.MULTILINE)
_log = logging.getLogger(__name__)


class TextLine(NamedTuple):
    """One line of a file. Lines count from 1."""

    file: Path
    number: int
    text: str

    def error(self, message: str) -> SmtlError:
        """Return an error that points at this line."""
        return SmtlError(f"{self.file}, line {self.number}: {message}")

    def malformed(self, expected: str) -> SmtlError:
        """Return an error that quotes this line, and says what to give in its place."""
        return self.error(f"cannot use {self.text[:80]!r}. Give {expected}.")


def read_bytes(path: Path, most_bytes: int = MAX_BYTES) -> bytes:
    """Read a file that a data set lists."""
    try:
        check_length(path, path.stat().st_size, most_bytes)
        return path.read_bytes()
    except OSError as error:
        raise SmtlError(f"{path}: cannot read the file ({error.strerror}). Check the path.") from error


def check_length(path: Path, size_bytes: int, most_bytes: int = MAX_BYTES) -> None:
    """Refuse a file that is too large, before it is read."""
    if size_bytes > most_bytes:
        raise SmtlError(f"{path}: the file is over the limit of {most_bytes >> 20} MiB. Make it smaller.")


def read_text(path: Path, most_bytes: int = MAX_BYTES) -> str:
    """Read a text file, in whichever encoding it was saved."""
    return decoded(path, read_bytes(path, most_bytes))


def data_lines(path: Path, most_bytes: int = MAX_BYTES) -> Iterator[TextLine]:
    """Yield a file's lines, trimmed, except for empty lines and `#` comments."""
    for number, line in enumerate(read_text(path, most_bytes).splitlines(), 1):
        if (text := trimmed(line)) and not text.startswith("#"):
            yield TextLine(path, number, text)


def decoded(file: Path, content: bytes) -> str:
    """Decode a file's content. A code page can only be guessed, so a warning shows what it gave."""
    encoding, words = _encoding(content)
    unreadable = f"{file}: this is not plain text in one encoding; it may be a workbook. {_FIX}"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        raise SmtlError(unreadable) from error
    if "\0" in text:
        raise SmtlError(unreadable)
    if not encoding.startswith("utf"):
        found = words.decode(encoding, "replace")
        reading = f"as {encoding} it has {', '.join(repr(word[:30]) for word in found.split()[:5])}"
        letters = {letter for letter in found if not letter.isascii()}
        if len(letters) < _LEAST_DISTINCT_LETTERS and found != words.decode("cp1252", "replace"):
            raise SmtlError(f"{file}: the text is not UTF-8, and its code page is unclear: {reading}. {_FIX}")
        _log.warning("%s is not UTF-8; read %s. Are those letters wrong? %s", file, reading, _FIX)
    return text


def start_of(path: Path) -> str:
    """Return the start of any file as text, to recognise it by; nothing if it cannot be opened."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(_START_BYTES)
        return start.decode(_encoding(start)[0], "ignore")
    return ""


def lines_of(text: str) -> io.TextIOWrapper:
    """Return a text's lines one by one, whatever ends them. StringIO would take four bytes a character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")


def read_json(path: Path, shape: Any = Any, most_bytes: int = 64 << 20) -> Any:
    """Read JSON as `shape`, a msgspec type. Fields that a Struct does not name take no memory."""
    try:
        return msgspec.json.decode(read_text(path, most_bytes), type=shape, strict=False)
    except msgspec.DecodeError as error:
        raise SmtlError(f"{path}: this is not valid JSON for its purpose: {error}. Correct it.") from error
    except RecursionError as error:
        raise SmtlError(f"{path}: the JSON is nested too deeply. Check its brackets.") from error


def read_yaml(path: Path, shape: Any = Any, most_bytes: int = 1 << 20) -> Any:
    """Read YAML as `shape`, a msgspec type."""
    text = _ODD_SPACES.sub(lambda spaces: " " * len(spaces[0]), read_text(path, most_bytes))
    try:
        _check_growth(text, most_bytes)
        # Not strict, because YAML reads 1e-5 as text.
        return msgspec.convert(yaml.load(text, _UniqueKeyLoader), shape, strict=False)
    except msgspec.ValidationError as error:
        raise SmtlError(f"{path}: the content is not as expected: {error}. Correct it.") from error
    # PyYAML lets Python's own errors through for a value that does not fit its type, such as 2026-13-01.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise SmtlError(f"{path}: this is not valid YAML. Correct it:\n{error}") from error


def _encoding(content: bytes) -> tuple[str, bytes]:
    """Return the encoding, and the words that tell it. Paths and numbers would only mislead chardet."""
    if content.isascii():
        return "utf-8", b""
    import chardet  # Only such a file should pay for the import.

    words = b" ".join(dict.fromkeys(word[0] for word in islice(_WORD_BEYOND_ASCII.finditer(content), 10_000)))
    encoding = chardet.detect(words, include_encodings=_ENCODINGS)["encoding"]
    return (encoding or "utf-8").lower(), words


class _UniqueKeyLoader(yaml.CSafeLoader):
    """Refuses a repeated key, which YAML would let replace the first without a word."""

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        keys = set()
        for key, _ in node.value:
            if str(key.value) in keys:
                raise yaml.YAMLError(f"{key.value!r} is given twice\n{key.start_mark}")
            keys.add(str(key.value))
        super().flatten_mapping(node)
        # A key may override one that `<<` merges in, and this node may be merged again.
        node.value = list({str(key.value): (key, value) for key, value in node.value}.values())


def _check_growth(text: str, most_aliased: int) -> None:
    """Refuse deep nesting, and aliases that multiply the content, before anything is built."""
    size = aliased = 0
    anchor_sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.ScalarEvent):
            anchor_sizes[event.anchor] = 1 + len(event.value)
            size += 1 + len(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            # An alias inside its own anchor would repeat it for ever.
            anchor_sizes[event.anchor] = most_aliased + 1
            opened.append((event.anchor, size + aliased))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchor_sizes[anchor] = size + aliased - start
        elif isinstance(event, yaml.AliasEvent):
            aliased += anchor_sizes.get(event.anchor, 0)
        if len(opened) > _MAX_YAML_DEPTH:
            raise yaml.YAMLError(f"it is nested more than {_MAX_YAML_DEPTH} levels deep\n{event.start_mark}")
        if aliased > most_aliased:
            raise yaml.YAMLError(f"its aliases repeat more than {most_aliased >> 20} MiB\n{event.start_mark}")
