"""Export of beats and episodes as WFDB annotations and CSV tables."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import astuple, fields
from itertools import pairwise
from os import PathLike, fspath
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...shared.execution.atomic_write import write_all_atomically
from ...shared.spans import Span, merge_spans
from ...shared.writers.table import write_csv
from .block_types import BlockType
from .clock import build_clock_axis
from .episodes import Episode
from .result import HolterResult
from .span_sets import is_within_spans, subtract_spans

ANNOTATOR = "ecgid"
INTERVALS_RATE_HZ = 1000
# WFDB holds one rhythm at a time, so the first that applies here is written.
RHYTHM_NOTES = {
    "vf": "(VF", "vt": "(VT", "pause": "(ASYS", "af": "(AFIB", "flutter": "(AFL",
    BlockType.THIRD_DEGREE: "(B3", BlockType.HIGH_GRADE: "(BII", BlockType.TWO_TO_ONE: "(BII",
    BlockType.MOBITZ_2: "(BII", BlockType.WENCKEBACH: "(BII",
    "svt": "(SVTA", "bigeminy": "(B", "trigeminy": "(T", "brady": "(SBR",
}  # fmt: skip
NORMAL_RHYTHM_NOTE = "(N"
# Subtypes of WFDB's signal quality annotation:
ALL_UNREADABLE = -1
ALL_CLEAN = 0


class Annotation(NamedTuple):
    sample_index: int
    symbol: str
    subtype: int = 0
    note: str = ""


def list_export_paths(stem: str | PathLike[str]) -> list[Path]:
    """List the files that `export_holter` writes.

    Parameters
    ----------
    stem : path
        The common prefix of the files.

    Returns
    -------
    list of pathlib.Path
        ``STEM.ecgid``, ``STEM-beats.csv`` and ``STEM-episodes.csv``.
    """
    suffixes = (f".{ANNOTATOR}", "-beats.csv", "-episodes.csv")
    return [Path(f"{fspath(stem)}{suffix}") for suffix in suffixes]


def export_holter(holter: HolterResult, stem: str | PathLike[str]) -> list[Path]:
    """Write WFDB annotations, a beat table and an episode table, replacing all three together.

    Parameters
    ----------
    holter : HolterResult
        The result to export.
    stem : path
        The common prefix of the files. Missing directories are created.

    Returns
    -------
    list of pathlib.Path
        ``STEM.ecgid``, ``STEM-beats.csv`` and ``STEM-episodes.csv``.
    """
    Path(stem).parent.mkdir(parents=True, exist_ok=True)
    paths = list_export_paths(stem)
    episode_columns = [field.name for field in fields(Episode)]
    episode_rows = [
        [round(value, 3) if isinstance(value, float) else value for value in astuple(episode)]
        for episode in holter.episodes
    ]
    if (axis := build_clock_axis(holter.recording)).start_time:
        episode_columns.append("clock_time")
        for row, episode in zip(episode_rows, holter.episodes, strict=True):
            row.append(axis.format_time(episode.start_s))
    with write_all_atomically(paths) as (annotations_path, beats_path, episodes_path):
        annotations_path.write_bytes(_encode_annotations(holter))
        write_csv(beats_path, ["time_s", "label", "interval_ms", "group"], _iter_beat_rows(holter))
        write_csv(episodes_path, episode_columns, episode_rows)
    return paths


def write_holter_export(holter: HolterResult, stem: Path, _input_name: str) -> None:
    """Call `export_holter` with the signature of a `HeadExport`."""
    export_holter(holter, stem)


def _iter_beat_rows(holter: HolterResult) -> Iterator[tuple[float, str, float, str]]:
    beats = holter.beats
    group_names = [*(group.name for group in holter.groups), ""]  # last: NO_GROUP
    columns = beats.times_s.round(3), beats.labels, beats.rr_ms.round(), beats.group_indices
    for time_s, label, rr_ms, group_index in zip(*columns, strict=True):
        yield time_s, label, rr_ms, group_names[group_index]


def _encode_annotations(holter: HolterResult) -> bytes:
    """Encode beats, rhythm changes, VF brackets and unusable spans as a WFDB annotation file."""
    import tempfile

    import wfdb

    recording = holter.recording
    rate_hz = recording.rate_hz if recording.kind == "waveform" else INTERVALS_RATE_HZ
    sample_indices, symbols, subtypes, notes = zip(*_list_annotations(holter, rate_hz), strict=True)
    annotation = wfdb.Annotation(
        "record",
        ANNOTATOR,
        sample_indices=np.array(sample_indices),
        symbols=list(symbols),
        subtypes=np.array(subtypes),
        notes=list(notes),
        fs=rate_hz,
    )
    with tempfile.TemporaryDirectory() as directory:  # wfdb restricts the record name
        path = Path(directory, f"record.{ANNOTATOR}")
        wfdb.write_annotations(path, annotation)
        return path.read_bytes()


def _list_annotations(holter: HolterResult, rate_hz: float) -> list[Annotation]:
    """List the annotations in order, with at most one at each sample index.

    `bxb` requires the end of an unreadable span to be the next annotation after its start, and
    ignores everything between `[` and `]`. So a span excludes VF, and is closed and reopened
    around any other annotation. `bxb` remembers only two spans between consecutive beats, so a
    rhythm change moves to the edge of its span instead of splitting it.
    """

    def to_index(time_s: float) -> int:
        return round(time_s * rate_hz)

    beats = zip(holter.beats.times_s.tolist(), holter.beats.labels.tolist(), strict=True)
    annotations = [Annotation(to_index(time_s), label) for time_s, label in beats]
    vf_spans = merge_spans(episode for episode in holter.episodes if episode.kind == "vf")
    for span in vf_spans:
        annotations.append(Annotation(to_index(span.start_s), "["))
        annotations.append(Annotation(to_index(span.end_s), "]"))
    unusable = merge_spans(Span("", span.start_s, span.end_s) for span in holter.unusable)
    unreadable_spans = subtract_spans(unusable, vf_spans)
    annotations += [
        Annotation(to_index(_move_to_span_edge(time_s, unreadable_spans)), "+", note=note)
        for time_s, note in _list_rhythm_changes(holter)
    ]
    annotations.sort(key=lambda annotation: annotation.sample_index)
    annotations = _separate_annotations(annotations)
    indices = [annotation.sample_index for annotation in annotations]
    previous_end = -1
    for span in unreadable_spans:
        start, end = max(to_index(span.start_s), previous_end + 1), to_index(span.end_s)
        inner_indices = indices[bisect_left(indices, start) : bisect_right(indices, end)]
        for before, after in pairwise([start - 1, *inner_indices, end + 1]):
            if after - before > 2:
                annotations.append(Annotation(before + 1, "~", ALL_UNREADABLE))
                annotations.append(Annotation(after - 1, "~", ALL_CLEAN))
        previous_end = end
    return sorted(annotations, key=lambda annotation: annotation.sample_index)


def _move_to_span_edge(time_s: float, spans: list[Span]) -> float:
    """Return the nearer edge of the sorted `spans`' element around `time_s`; else `time_s`."""
    index = bisect_left(spans, time_s, key=lambda span: span.end_s)
    if index == len(spans) or time_s <= spans[index].start_s:
        return time_s
    return min(spans[index].start_s, spans[index].end_s, key=lambda edge_s: abs(edge_s - time_s))


def _separate_annotations(annotations: list[Annotation]) -> list[Annotation]:
    """Delay each of the sorted `annotations` that shares its sample index with the one before."""
    offsets = np.arange(len(annotations))
    indices = np.array([annotation.sample_index for annotation in annotations])
    indices = np.maximum.accumulate(indices - offsets) + offsets
    return [
        annotation if index == annotation.sample_index else annotation._replace(sample_index=index)
        for annotation, index in zip(annotations, indices.tolist(), strict=True)
    ]


def _list_rhythm_changes(holter: HolterResult) -> list[tuple[float, str]]:
    """List the rhythm changes, 20 ms before an episode's first beat and after its last."""
    start_s = holter.recording.start_s
    episodes_by_kind = {
        kind: [episode for episode in holter.episodes if kind in (episode.kind, episode.subtype)]
        for kind in RHYTHM_NOTES
    }
    episode_edges_s = [
        edge_s
        for kind in RHYTHM_NOTES
        for episode in episodes_by_kind[kind]
        for edge_s in (episode.start_s, episode.end_s)
    ]
    edges_s = np.unique([start_s, *episode_edges_s])
    midpoints_s = (edges_s + np.append(edges_s[1:], edges_s[-1] + 1)) / 2
    masks = [is_within_spans(episodes_by_kind[kind], midpoints_s) for kind in RHYTHM_NOTES]
    notes = np.select(masks, list(RHYTHM_NOTES.values()), NORMAL_RHYTHM_NOTE)
    is_change = np.append(True, notes[1:] != notes[:-1])
    shifted_s = np.maximum(edges_s + np.where(notes == NORMAL_RHYTHM_NOTE, 0.02, -0.02), start_s)
    times_s = np.maximum.accumulate(shifted_s[is_change])
    return list(zip(times_s.tolist(), notes[is_change].tolist(), strict=True))
