"""The RobotVision contest's score, as its robotclef.py defines it."""

from __future__ import annotations

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple, SupportsInt

from smtl_perception.datasets.files import normal_text
from smtl_perception.errors import SmtlError
from smtl_perception.scoring.measures import RIGHT_POINTS, WRONG_POINTS
from smtl_perception.scoring.results_file import holds_results, read_results
from smtl_perception.tasks import UNKNOWN

SETS = ("easy", "hard")
_CONTEST_ROOMS = (
    *("Elevator", "Corridor", "Kitchen", "LargeOffice1", "LargeOffice2"),
    *("SmallOffice2", "StudentOffice", "Lab", "PrinterArea"),
)
_MOST_NAMED = 15
_log = logging.getLogger(__name__)

Pair = tuple[SupportsInt | str, str | None]
Rooms = str | os.PathLike[str] | Iterable[Pair] | Mapping[int, str] | Mapping[str, str]


class ContestScore(NamedTuple):
    """A sequence's frames by their outcome. An abstention counts as missing."""

    right: int
    wrong: int
    missing: int

    @classmethod
    def of(cls, answers: Iterable[str], truths: Iterable[str]) -> ContestScore:
        """Compare each frame's answer, which is empty for an abstention, with its truth."""
        found = Counter(a == truth if a else None for a, truth in zip(answers, truths, strict=True))
        return cls(found[True], found[False], found[None])

    @property
    def score(self) -> float:
        """The contest's points."""
        return self.right * RIGHT_POINTS + self.wrong * WRONG_POINTS


def evaluate(results: Rooms, truth: Rooms, unknown_rooms: Iterable[str] = ()) -> tuple[float, int]:
    """Return the contest's score, and the number of frames that have no answer.

    `results` and `truth` are each (frame, room) pairs, a dict of them, or a results file's path; `truth` may
    also be a labelled sequence's path. In `unknown_rooms` the right answer is Unknown.
    """
    tallies = tally_sets(results, truth, unknown_rooms)
    return sum(tally.score for tally in tallies), sum(tally.missing for tally in tallies)


def tally_sets(results: Rooms, truth: Rooms, unknown_rooms: Iterable[str] = ()) -> list[ContestScore]:
    """Tally one set, or both sets of a submission that answers every frame and then does so again."""
    source, given = _named_pairs(results, "results")
    truth_source, true_rooms = _truth(truth)
    if strays := sorted({frame for frame, _ in given} - true_rooms.keys()):
        raise SmtlError(
            f"{source}: frame {strays[0]} is not in {truth_source}, which has {len(true_rooms)} frames "
            f"from {min(true_rooms)} to {max(true_rooms)}; frames that it lacks: {len(strays)}. "
            "Score against the sequence that was answered, and number the frames alike."
        )
    rooms = sorted(set(true_rooms.values()))
    spelling = _spellings({room for _, room in given}, rooms)
    untaught = _untaught(unknown_rooms, rooms, spelling.values(), truth_source)
    halves = given[: len(true_rooms)], given[len(true_rooms) :]
    is_double = all(len(half) == len(dict(half)) == len(true_rooms) for half in halves)
    sets = [_by_frame(part, source, spelling) for part in (halves if is_double else [given])]
    truths = {frame: UNKNOWN if room in untaught else room for frame, room in true_rooms.items()}
    _point_out_mismatches(source, sets, truths, rooms)
    return [
        ContestScore.of((answers.get(frame, "") for frame in truths), truths.values()) for answers in sets
    ]


def _named_pairs(rooms: Rooms, name: str) -> tuple[str, list[tuple[int, str]]]:
    """Return what to call some results in a message, and their frames and rooms."""
    if isinstance(rooms, str | os.PathLike):
        return str(rooms), read_results(Path(rooms))
    return name, [_checked(pair, name) for pair in (rooms.items() if isinstance(rooms, Mapping) else rooms)]


def _checked(pair: Pair, source: str) -> tuple[int, str]:
    try:
        frame, room = pair
        if not isinstance(pair, str) and (isinstance(frame, str) or frame == int(frame)):
            return int(frame), normal_text(room or "")
    except (AttributeError, OverflowError, TypeError, ValueError):
        pass
    raise SmtlError(f"{source}: cannot use {pair!r}. Give a frame's number and its room, as in (12, 'Lab').")


def _truth(truth: Rooms) -> tuple[str, dict[int, str]]:
    if isinstance(truth, str | os.PathLike) and (labelled := _sequence(Path(truth))):
        source, pairs = str(truth), labelled
    else:
        source, pairs = _named_pairs(truth, "truth")
    if not pairs:
        raise SmtlError(f"{source} has no frames. Give the true room of each.")
    if blank := [frame for frame, room in pairs if not room]:
        raise SmtlError(
            f"{source}: frame {blank[0]} has no room, so this cannot be the truth. "
            "Give the results first, and then a truth in which every frame is labelled."
        )
    # Only Unknown is respelt: rooms that differ in case are the truth's own affair.
    spelling = {room: UNKNOWN if _plain(room) == _plain(UNKNOWN) else room for _, room in pairs}
    return source, _by_frame(pairs, source, spelling)


def _sequence(path: Path) -> list[tuple[int, str]] | None:
    """Return a labelled sequence's frames and rooms; None for a file that is no data set."""
    if holds_results(path):
        return None
    # The layouts take most of a second to import, and a results file does without them.
    from smtl_perception.datasets.layouts import find_dataset, read_dataset
    from smtl_perception.datasets.layouts.cold import read_cold
    from smtl_perception.datasets.layouts.robotvision import numbered_frames

    samples = read_cold(path, need_images=False) or find_dataset(path)
    if samples is None and not path.is_dir():
        return None
    return [(n, sample.label) for n, sample in numbered_frames(path, samples or read_dataset(path)).items()]


def _by_frame(pairs: Sequence[tuple[int, str]], source: str, spelling: Mapping[str, str]) -> dict[int, str]:
    rooms: dict[int, str] = {}
    for frame, room in pairs:
        if rooms.setdefault(frame, spelling[room]) != spelling[room]:
            raise SmtlError(
                f"{source}: frame {frame} is both {rooms[frame]!r} and {room!r}. Keep one. "
                "Results for two sets must list every frame for the easy set, and then again for the hard."
            )
    if len(rooms) < len(pairs):
        _log.warning("%s: repeated lines, which count once: %d.", source, len(pairs) - len(rooms))
    return rooms


def _spellings(names: Iterable[str], rooms: Collection[str]) -> dict[str, str]:
    """Spell names as the truth does, where they differ only in case, spacing or quotation marks."""
    exact, known = set(rooms), {_plain(room): room for room in ("", *rooms, UNKNOWN)}
    return {name: name if name in exact else known.get(_plain(name), name) for name in names}


def _plain(name: str) -> str:
    return " ".join(normal_text(name).strip('"').casefold().split())


def _untaught(names: Iterable[str], rooms: Sequence[str], answered: Iterable[str], source: str) -> set[str]:
    untaught = set(_spellings([names] if isinstance(names, str) else names, rooms).values())
    # A real room that this drive did not enter is no misspelling.
    if odd := sorted(untaught - {"", *rooms, *answered, *_CONTEST_ROOMS, UNKNOWN}):
        if hyphenated := [room for room in rooms if "-" in room and set(room.split("-")) <= untaught]:
            fix = f"-u splits at hyphens; pass a name that has one as in --unknown-room {hyphenated[0]}."
        elif close := get_close_matches(odd[0], rooms, 1):
            fix = f"Did you mean {close[0]}?"
        else:
            fix = f"It has: {_listed(rooms)}."
        raise SmtlError(f"{source} has no room {odd[0]!r} to treat as unknown. {fix}")
    return untaught


def _point_out_mismatches(
    source: str, sets: Sequence[Mapping[int, str]], truths: Mapping[int, str], rooms: Sequence[str]
) -> None:
    answered = {room for answers in sets for room in answers.values()}
    if foreign := sorted(answered - {"", UNKNOWN, *rooms}):
        _log.warning(
            "%s: answers that name no room of the truth, and are wrong: %s.", source, _listed(foreign)
        )
    called_unknown = {truths[frame] for answers in sets for frame, room in answers.items() if room == UNKNOWN}
    if unnamed := sorted(called_unknown - answered):
        _log.warning(
            "%s never names these rooms, and says Unknown in them: %s. If untaught, give them to -u.",
            source,
            _listed(unnamed),
        )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(name[:60] for name in names[:_MOST_NAMED]) + (", ..." * (len(names) > _MOST_NAMED))
