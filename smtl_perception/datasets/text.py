"""The bytes of a user's file as text."""

from __future__ import annotations

import logging
import re
from pathlib import Path

from smtl_perception.errors import SmtlError

# What Windows programs write, besides UTF-8.
_ENCODINGS = ("utf-16", "cp874", "cp932", "gb18030", "cp949", "cp950", *(f"cp{n}" for n in range(1250, 1258)))
_WESTERN, _TELLING_LETTERS = "windows-1252", 4
_FIX = 'Save it as UTF-8, which a spreadsheet calls "CSV UTF-8".'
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
        words = dict.fromkeys(word for word in re.split(r"[\s,;|/\\]+", text) if not word.isascii())
        reading = f"as {encoding} it has {', '.join(repr(word[:30]) for word in list(words)[:5])}"
        if not _is_credible(encoding, {x for x in set(text) if not x.isascii()}):
            raise SmtlError(f"{file}: the text is not UTF-8, and its code page is unclear: {reading}. {_FIX}")
        _log.warning("%s is not UTF-8; read %s. Are those letters wrong? %s", file, reading, _FIX)
    return text


def _is_credible(encoding: str, letters: set[str]) -> bool:
    """A few accents cannot tell code pages apart, so on so little only the commonest page's are believed."""
    if encoding == _WESTERN or len(letters) >= _TELLING_LETTERS:
        return True
    return all(x.isalpha() and x.encode(encoding) == x.encode(_WESTERN, "replace") for x in letters)


def _unreadable(file: Path) -> SmtlError:
    return SmtlError(f"{file}: this is not plain text in a known encoding; it may be a workbook. {_FIX}")
