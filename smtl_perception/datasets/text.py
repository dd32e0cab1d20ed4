"""The bytes of a user's file as text."""

from __future__ import annotations

import logging
import re
from pathlib import Path

from smtl_perception.errors import SmtlError

# What Windows programs write, besides UTF-8.
_ENCODINGS = ("utf-16", "cp874", "cp932", "gb18030", "cp949", "cp950", *(f"cp{n}" for n in range(1250, 1258)))
_WESTERN, _TELLING_LETTERS = "windows-1252", 4
# A letter, unless it is a symbol's or a capital after a small one; or a mark where people type one.
_IN_PLACE = re.compile(
    r"(?![\0-\x7fªµºˆˇıƒΩπﬁﬂ])(?!(?<=[a-z])[À-ÞŒŠŸŽ])[^\W\d]|(?<=\w)’(?=\w)|(?<= )[–—](?= )|(?<=[\d ])[°€]"  # noqa: RUF001
)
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
