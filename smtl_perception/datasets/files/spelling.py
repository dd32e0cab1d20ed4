"""What a label may be, wherever it comes from."""

import unicodedata
from pathlib import Path

from smtl_perception.errors import SmtlError

# Control characters, line and paragraph breaks, and bytes that are not text.
_NOT_IN_A_LABEL = ("Cc", "Zl", "Zp", "Cs")
_INVISIBLE = "\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\N{LEFT-TO-RIGHT MARK}\N{RIGHT-TO-LEFT MARK}"


def trimmed(text: str) -> str:
    """Remove spaces and invisible marks from both ends."""
    return text.strip().strip(_INVISIBLE).strip()


def normal_text(text: str) -> str:
    """Normalise text, so that what looks alike is equal: trim it, compose accents and use plain spaces."""
    return unicodedata.normalize("NFC", trimmed(text)).replace("\N{NO-BREAK SPACE}", " ")


def is_one_line(label: str) -> bool:
    """Whether a label is plain text on one line."""
    return not any(unicodedata.category(letter) in _NOT_IN_A_LABEL for letter in label)


def check_spellings(data: Path, taught: set[str], others: set[str]) -> None:
    """Refuse a label that is most likely a misspelling of a taught one."""
    spellings: dict[str, str] = {}
    for label in (*sorted(taught), *sorted(others - taught)):
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        other = spellings.setdefault(plain, label)
        if other != label and other in taught:
            raise SmtlError(
                f"{data}: the labels {other!r} and {label!r} differ only in case, spacing or a full stop. "
                "Spell them alike if they are one label, or rename one."
            )
