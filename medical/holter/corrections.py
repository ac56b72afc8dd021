"""A reviewer's corrections to beats, shape groups and episodes, and their table format."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Literal, cast, get_args

from ...shared.errors import UnreadableError
from .block_types import BLOCK_NOTES
from .descriptions import EPISODE_NAMES
from .labels import CLASSES

CorrectionAction = Literal["relabel", "insert", "add", "delete", "retype"]

CORRECTION_LABELS = CLASSES + "X"  # X: not a beat
BEAT_ACTIONS = ("relabel", "insert")
EPISODE_LABELS = (*EPISODE_NAMES, *map(str, BLOCK_NOTES))
LABELS_BY_ACTION: dict[str, Sequence[str]] = {
    "relabel": tuple(CORRECTION_LABELS),
    "insert": tuple(CLASSES),
    "add": EPISODE_LABELS,
    "retype": EPISODE_LABELS,
}


@dataclass(frozen=True)
class Correction:
    """A change to one shape group, one beat or one episode.

    Parameters
    ----------
    label : str, optional
        For beats: ``N``, ``S``, ``V``, ``F``, ``Q``, or ``X`` for "not a beat". For an episode:
        its new kind, or a subtype of ``av_block``. ``delete`` takes none.
    group : str, optional
        For ``relabel``, the name of a `ShapeGroup`.
    time_s : float, optional
        In seconds: the time of a beat, to within 0.15 s; the start of the episode to add; or any
        time in the episode to delete or retype.
    action : {"relabel", "insert", "add", "delete", "retype"}, optional
        Relabel a group or a beat; insert a beat; or add, delete or retype an episode.
    end_s : float, optional
        For ``add``, the end of the episode in seconds.
    episode : str, optional
        For ``delete`` and ``retype``, the episode's present kind; needed if several overlap.

    Raises
    ------
    UnreadableError
        If a value is unknown, or the parameters do not match `action`.
    """

    label: str | None = None
    group: str | None = None
    time_s: float | None = None
    _: KW_ONLY
    action: CorrectionAction = "relabel"
    end_s: float | None = None
    episode: str | None = None

    def __post_init__(self) -> None:
        _require_choice("action", self.action, get_args(CorrectionAction))
        if self.action in LABELS_BY_ACTION:
            _require_choice("label", self.label, LABELS_BY_ACTION[self.action])
        if self.episode is not None:
            _require_choice("episode", self.episode, EPISODE_LABELS)
        is_applicable = {
            "label": self.action != "delete",
            "group": self.action == "relabel",
            "end_s": self.action == "add",
            "episode": self.action in ("delete", "retype"),
        }
        for name, applies in is_applicable.items():
            if not applies and getattr(self, name) is not None:
                raise UnreadableError(f"A correction with action '{self.action}' takes no {name}.")
        if self.action == "relabel" and (self.group is None) == (self.time_s is None):
            given = "neither" if self.group is None else "both"
            raise UnreadableError(
                f"A correction must name either a group or one beat's time_s, got {given}."
            )
        if self.group is None and (self.time_s is None or not math.isfinite(self.time_s)):
            raise UnreadableError(f"A correction's time_s must be in seconds, got {self.time_s}.")
        if self.action == "add" and not (self.end_s or 0) > (self.time_s or 0):
            raise UnreadableError(
                f"An added episode's end_s must exceed its time_s {self.time_s}, got {self.end_s}."
            )

    @property
    def target(self) -> tuple[object, ...]:
        """A key that is equal for two corrections if the later one replaces the earlier."""
        return self.action, self.group, self.time_s, self.end_s, self.episode


def read_corrections(path: str | PathLike[str]) -> tuple[Correction, ...]:
    """Read corrections from a table.

    Parameters
    ----------
    path : path
        A table with the column ``label``, and any of ``group``, ``time_s``, ``action``, ``end_s``
        and ``episode``: the parameters of `Correction`.

    Returns
    -------
    tuple of Correction
        One for each row that has a label, or an action other than ``relabel``.

    Raises
    ------
    UnreadableError
        If the file cannot be read, or a row is invalid.
    """
    from ...shared.readers.tables import read_rows

    return tuple(
        _parse_correction(row)
        for row in read_rows(path, ["label"], ["time_s", "start_s", "end_s"])
        if row["label"] or row.get("action", "").lower() not in ("", "relabel")
    )


def _parse_correction(row: Mapping[str, str]) -> Correction:
    action = row.get("action", "").lower() or "relabel"
    label = row["label"].upper() if action in BEAT_ACTIONS else row["label"].lower()
    episode = row.get("episode", "").lower()
    if action == "delete":  # a label can only be the kind to delete
        label, episode = "", episode or label
    return Correction(
        label=label or None,
        group=row.get("group", "").lower() or None,
        time_s=parse_seconds(row.get("time_s") or row.get("start_s", ""), "correction's time_s"),
        action=cast(CorrectionAction, action),
        end_s=parse_seconds(row.get("end_s", ""), "correction's end_s"),
        episode=episode or None,
    )


def _require_choice(name: str, value: str | None, choices: Sequence[str]) -> None:
    if value not in choices:
        expected = f"{', '.join(choices[:-1])} or {choices[-1]}"
        raise UnreadableError(f"A correction's {name} must be {expected}, got {value!r}.")


def parse_seconds(text: str, column: str) -> float | None:
    """Parse a time that may have the report's unit, a decimal comma or thousands separators."""
    number = re.sub(r"[.,](?=\d{3}[.,])|\s|s$", "", text).replace(",", ".")
    try:
        return float(number) if text else None
    except ValueError:
        raise UnreadableError(f"The {column} must be in seconds, got '{text}'.") from None
