"""A user's file as text, JSON or YAML."""

from __future__ import annotations

import logging
import re
from pathlib import Path
from typing import Any

import msgspec
import yaml

from smtl_perception.errors import SmtlError

# What Windows programs write, besides UTF-8.
_ENCODINGS = ("utf-16", "cp874", "cp932", "gb18030", "cp949", "cp950", *(f"cp{n}" for n in range(1250, 1258)))
_WESTERN, _TELLING_LETTERS = "windows-1252", 4
# A letter, unless it is a symbol's or a capital after a small one; or a mark where people type one.
_IN_PLACE = re.compile(
    r"(?![\0-\x7fªµºˆˇıƒΩπﬁﬂ])(?!(?<=[a-z])[À-ÞŒŠŸŽ])[^\W\d]|(?<=\w)’(?=\w)|(?<= )[–—](?= )|(?<=[\d ])[°€]"  # noqa: RUF001
)
_FIX = 'Save it as UTF-8, which a spreadsheet calls "CSV UTF-8".'
_MAX_YAML_DEPTH = 64
_MAX_ALIASED_CHARACTERS = 1 << 20
# Text copied from a page or a spreadsheet has these where YAML wants spaces.
_ODD_SPACES = re.compile(r"^[ \xa0]+|(?<=[:,-])[ \xa0\t]+|(?<=\S)[ \xa0\t]+(?=#|\r?$)", re.MULTILINE)
_log = logging.getLogger(__name__)


def decoded(file: Path, content: bytes) -> str:
    """Decode a file's content. A code page can only be guessed, so a warning shows what it gave."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = _guessed(file, content)
    if "\0" in text:
        raise _unreadable(file)
    return text


def _guessed(file: Path, content: bytes) -> str:
    import chardet  # Only such a file should pay for the import.

    found = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)
    encoding = (found["encoding"] or "utf-8").lower()
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        raise _unreadable(file) from error
    if encoding != "utf-16":
        reading, unclear = (
            _reading(encoding, text),
            f"{file}: the text is not UTF-8, and its code page is unclear",
        )
        # Older Mac programs write Mac Roman, which chardet cannot tell from a Windows page by a few words.
        if (on_mac := content.decode("mac-roman")) != text and _plausibility(on_mac) >= _plausibility(text):
            raise SmtlError(f"{unclear}: {reading}, and {_reading('Mac Roman', on_mac)}. {_FIX}")
        if not _is_credible(encoding, {x for x in set(text) if not x.isascii()}):
            raise SmtlError(f"{unclear}: {reading}. {_FIX}")
        _log.warning("%s is not UTF-8; read %s. Are those letters wrong? %s", file, reading, _FIX)
    return text


def _reading(encoding: str, text: str) -> str:
    words = dict.fromkeys(word for word in re.split(r"[\s,;|/\\]+", text) if not word.isascii())
    return f"as {encoding} it has {', '.join(repr(word[:30]) for word in list(words)[:5])}"


def _plausibility(text: str) -> float:
    """Return the share of the characters beyond ASCII that stand where a writer would put them."""
    return _IN_PLACE.subn("", text)[1] / (len(text) - len(text.encode("ascii", "ignore")))


def _is_credible(encoding: str, letters: set[str]) -> bool:
    """A few accents cannot tell code pages apart, so on so little only the commonest page's are believed."""
    if encoding == _WESTERN or len(letters) >= _TELLING_LETTERS:
        return True
    return all(x.isalpha() and x.encode(encoding) == x.encode(_WESTERN, "replace") for x in letters)


def _unreadable(file: Path) -> SmtlError:
    return SmtlError(f"{file}: this is not plain text in a known encoding; it may be a workbook. {_FIX}")


def read_json(path: Path, shape: Any = Any, most_bytes: int = 64 << 20) -> Any:
    """Read JSON as `shape`, a msgspec type. Fields that a Struct does not name take no memory."""
    from smtl_perception.datasets.storage import read_text

    try:
        return msgspec.json.decode(read_text(path, most_bytes), type=shape, strict=False)
    except msgspec.ValidationError as error:
        raise _unexpected(path, error) from error
    except msgspec.DecodeError as error:
        raise SmtlError(
            f"{path}: this is not valid JSON ({error}). Correct it, or export it again."
        ) from error
    except RecursionError as error:
        raise SmtlError(f"{path}: the JSON is nested too deeply. Check its brackets.") from error


def read_yaml(path: Path, shape: Any = Any, most_bytes: int = 1 << 20) -> Any:
    """Read YAML as `shape`, a msgspec type."""
    from smtl_perception.datasets.storage import read_text

    text = _ODD_SPACES.sub(lambda spaces: " " * len(spaces[0]), read_text(path, most_bytes))
    try:
        _check_growth(text)
        # Not strict, because YAML reads 1e-5 as text.
        return msgspec.convert(yaml.load(text, _Loader), shape, strict=False)
    except msgspec.ValidationError as error:
        raise _unexpected(path, error) from error
    # PyYAML lets Python's own errors through for a value that does not fit its type, such as 2026-13-01.
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise SmtlError(f"{path}: this is not valid YAML. Correct it:\n{error}") from error


class _Loader(yaml.CSafeLoader):
    """Refuses a repeated key, which YAML would let replace the first without a word."""

    def construct_document(self, node: yaml.Node) -> Any:
        pending = [node]
        while pending:
            if isinstance(parent := pending.pop(), yaml.SequenceNode):
                pending += parent.value
            elif isinstance(parent, yaml.MappingNode):
                values = {}
                for key, value in parent.value:
                    if str(key.value) in values:
                        raise yaml.MarkedYAMLError(
                            problem=f"{key.value!r} is given twice", problem_mark=key.start_mark
                        )
                    values[str(key.value)] = value
                pending += values.values()
        return super().construct_document(node)


def _check_growth(text: str) -> None:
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
            anchor_sizes[event.anchor] = _MAX_ALIASED_CHARACTERS + 1
            opened.append((event.anchor, size + aliased))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchor_sizes[anchor] = size + aliased - start
        elif isinstance(event, yaml.AliasEvent):
            aliased += anchor_sizes.get(event.anchor, 0)
        if len(opened) > _MAX_YAML_DEPTH:
            raise yaml.YAMLError(f"it is nested more than {_MAX_YAML_DEPTH} levels deep\n{event.start_mark}")
        if aliased > _MAX_ALIASED_CHARACTERS:
            raise yaml.YAMLError(f"its aliases repeat more than 1 MiB of content\n{event.start_mark}")


def _unexpected(path: Path, error: msgspec.ValidationError) -> SmtlError:
    return SmtlError(f"{path}: the content is not as expected ({error}). Correct it, or export it again.")
