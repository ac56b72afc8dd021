"""Edit a Holter's list of corrections one step at a time, as an interactive review does."""

from collections.abc import Sequence

from ...shared.errors import UnreadableError
from .beat_review import TIME_TOLERANCE_S, find_nearest_beat
from .corrections import BEAT_ACTIONS, Correction
from .pipeline import correct_holter
from .result import HolterResult


def append_corrections(holter: HolterResult, corrections: Sequence[Correction]) -> HolterResult:
    """Apply `corrections` after those of `holter`.

    A correction of a beat or a group replaces an earlier one with the same target. If it restores
    the label that the target had before, neither remains. Episode corrections accumulate, since
    each applies to the episodes that the earlier ones leave.
    """
    log = list(holter.corrections)
    for correction in corrections:
        replaced = [
            item for item in log if item.action in BEAT_ACTIONS and item.target == correction.target
        ]
        log = [item for item in log if item not in replaced]
        is_revertible = replaced and not any(_is_permanent(holter, item) for item in replaced)
        if not (is_revertible and _has_label(correct_holter(holter, log), correction)):
            log.append(correction)
    return correct_holter(holter, log)


def remove_corrections(holter: HolterResult, indices: Sequence[int]) -> HolterResult:
    """Undo the corrections of `holter` at `indices`."""
    log = [item for index, item in enumerate(holter.corrections) if index not in indices]
    try:
        return correct_holter(holter, log)
    except UnreadableError:
        if any(_is_permanent(holter, holter.corrections[index]) for index in indices):
            raise
        raise UnreadableError("A later correction depends on this one; undo that first.") from None


def _is_permanent(holter: HolterResult, correction: Correction) -> bool:
    """Check whether release 0.1.0 applied `correction`, and so discarded the original label."""
    stored = holter.automatic.stored
    return stored is not None and correction.target in [item.target for item in stored.corrections]


def _has_label(holter: HolterResult, correction: Correction) -> bool:
    """Check whether the target of a `relabel` correction has its label already."""
    if correction.time_s is None:
        groups = [(group.name, group.label) for group in holter.groups]
        return (correction.group, correction.label) in groups
    times_s = holter.beats.times_s
    if correction.action != "relabel" or not len(times_s):
        return False
    index = find_nearest_beat(times_s, correction.time_s)
    is_present = abs(times_s[index] - correction.time_s) <= TIME_TOLERANCE_S
    return bool(correction.label == (holter.beats.labels[index] if is_present else "X"))
