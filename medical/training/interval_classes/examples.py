"""Labelled RR interval series for the interval classifier, with their cross-validation folds."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....shared.analysis import analyse
from ....shared.datasets import mmash, vitaldb
from ..af.examples import LabelledIntervals, load_training_intervals

FOLD_COUNT = 2
GAP_MS = 5000.0  # stands for an unknown interval; the input channels treat it as invalid
VITALDB_WEIGHT = 4.0  # its records are short, and have most of the rhythms that mimic AF
STRAP_WEIGHT = 4.0


class TrainingRecord(NamedTuple):
    intervals: LabelledIntervals
    weight: float  # multiplies the record's sampling probability
    held_out_fold: int = FOLD_COUNT  # the network that never sees it; by default, none
    is_strap: bool = False  # it has artifacts that are not labelled


def load_training_records(max_record_count: int | None = None) -> list[TrainingRecord]:
    """Read up to max_record_count records of each training data set."""
    vitaldb_paths = vitaldb.list_records(test=False)[:max_record_count]
    return [
        *(
            TrainingRecord(intervals, 1.0)
            for intervals in load_training_intervals(max_record_count)
        ),
        *(TrainingRecord(_read_vitaldb(path), VITALDB_WEIGHT) for path in vitaldb_paths),
        *(
            TrainingRecord(_read_strap(path), STRAP_WEIGHT, index % FOLD_COUNT, is_strap=True)
            for index, path in enumerate(mmash.list_interval_paths()[:max_record_count])
        ),
    ]


def _read_vitaldb(path: Path) -> LabelledIntervals:
    times_s, symbols, rhythms = vitaldb.read_record(path)
    rr_ms = np.minimum(np.diff(times_s) * 1000, GAP_MS)
    return LabelledIntervals(
        rr_ms, rhythms[1:] == vitaldb.AF_RHYTHM, rhythms[1:] != "", symbols[1:]
    )


def _read_strap(path: Path) -> LabelledIntervals:
    """Read a healthy subject's day, with no interval labelled as AF."""
    rr_ms = np.fmin(analyse(path).rr_ms, GAP_MS)
    is_af = np.zeros(len(rr_ms), bool)
    return LabelledIntervals(rr_ms, is_af, ~is_af, np.full(len(rr_ms), "N"))
