"""Write a waveform as CSV, WFDB or EDF, one chunk at a time."""

import math
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import EcgidError
from ..execution.atomic_write import write_all_atomically
from ..execution.threads import map_in_threads
from ..progress import Progress, no_progress
from ..recording import Recording
from ..spans import Span, find_runs, merge_spans
from .table import write_csv

CHUNK_VALUE_COUNT = 1 << 18  # over all leads
MIN_CHUNK_LENGTH = 1 << 16
FULL_SCALE = 32_767
MIN_STEP_MV = 0.001
HEADROOM = 8  # the 16-bit range covers at least this multiple of a typical second's peak
EDF_YEARS = range(1985, 2085)


class _Chunk(NamedTuple):
    first: int  # the index of its first sample in the output
    samples: np.ndarray  # (leads, samples), with NaN for missing samples


class _Quantization(NamedTuple):
    step: float  # the size of one count, in the recording's units
    peak_counts: float  # the largest magnitude; an artifact can exceed FULL_SCALE
    chunks: Iterator[_Chunk]  # rounded to counts


def list_output_files(path: Path) -> list[Path]:
    """List the files that `write_waveform` creates for `path`."""
    return [path.with_suffix(".dat"), path] if path.suffix == ".hea" else [path]


def write_waveform(
    recording: Recording, path: str | PathLike[str], progress: Progress = no_progress
) -> None:
    """Write a waveform atomically, in the format of the suffix of `path`: .csv, .edf or .hea."""
    recording.require_kind("writing a waveform", "waveform")
    path = Path(path)
    _validate_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    chunks = _iter_chunks(recording, progress)
    with write_all_atomically(list_output_files(path)) as temporary_paths:
        if path.suffix == ".csv":
            _write_table(recording, chunks, *temporary_paths)
            return
        with _quantize_chunks(recording, chunks, path.parent) as quantization:
            if path.suffix == ".edf":
                _write_edf(recording, quantization, *temporary_paths)
            else:
                _write_wfdb(recording, quantization, path.stem, *temporary_paths)


def _validate_path(path: Path) -> None:
    if path.suffix not in (".csv", ".edf", ".hea"):
        raise EcgidError(f"A waveform's file name must end in .csv, .edf or .hea, got {path}.")
    if path.suffix == ".hea" and not re.fullmatch(r"[-\w]+", path.stem, re.ASCII):
        raise EcgidError(
            f"A WFDB record name may contain only letters, digits, - and _, got {path.stem!r}."
        )


def _iter_chunks(recording: Recording, progress: Progress) -> Iterator[_Chunk]:
    rate_hz = recording.rate_hz
    chunk_length = max(CHUNK_VALUE_COUNT // len(recording.leads), MIN_CHUNK_LENGTH)
    first = round(recording.start_s * rate_hz)
    stop = round(recording.end_s * rate_hz)

    def read_chunk(chunk_first: int) -> _Chunk:
        chunk_stop = min(chunk_first + chunk_length, stop)
        samples = recording.read(chunk_first / rate_hz, chunk_stop / rate_hz)
        return _Chunk(chunk_first - first, samples)

    for chunk in map_in_threads(read_chunk, range(first, stop, chunk_length)):
        yield chunk
        progress("Writing", (chunk.first + chunk.samples.shape[1]) / (stop - first))


def _write_table(recording: Recording, chunks: Iterator[_Chunk], path: Path) -> None:
    """Write CSV, with empty cells for missing samples."""
    write_csv(path, format_table_headings(recording), [])
    with path.open("a", newline="") as file:
        for first, samples in chunks:
            file.write(format_table_rows(recording, first, samples))


def format_table_headings(recording: Recording) -> list[str]:
    """Return the CSV headings of a waveform."""
    unit_suffix = "_mv" if recording.units == "mV" else ""
    return ["time_s", *(lead + unit_suffix for lead in recording.leads)]


def format_table_rows(recording: Recording, first_index: int, samples: np.ndarray) -> str:
    """Format (leads, samples) of `recording` as CSV rows, from the sample at `first_index`."""
    sample_format = "%.4f" if recording.units == "mV" else "%.6g"
    row_format = ",".join(["%.6f", *[sample_format] * len(recording.leads)]) + "\r\n"
    times_s = (first_index + np.arange(samples.shape[1])) / recording.rate_hz
    values = np.column_stack([times_s, samples.T]).ravel().tolist()
    return (row_format * len(times_s) % tuple(values)).replace("nan", "")


@contextmanager
def _quantize_chunks(
    recording: Recording, chunks: Iterator[_Chunk], spool_directory: Path
) -> Iterator[_Quantization]:
    """Spool `chunks` to a temporary file to measure their peaks, then read them back as counts."""
    with tempfile.TemporaryFile(dir=spool_directory) as spool:
        chunk_peaks = [np.zeros(1)]
        firsts = []
        for first, samples in chunks:
            magnitudes = np.nan_to_num(np.abs(samples), posinf=0).max(0)
            second_starts = np.arange(0, len(magnitudes), math.ceil(recording.rate_hz))
            chunk_peaks.append(np.maximum.reduceat(magnitudes, second_starts))
            np.save(spool, samples)
            firsts.append(first)
        peaks = np.concatenate(chunk_peaks)
        step = _choose_step(peaks, is_calibrated=recording.units == "mV")
        spool.seek(0)
        counts = (_Chunk(first, np.rint(np.load(spool).astype(float) / step)) for first in firsts)
        yield _Quantization(step, float(peaks.max()) / step, counts)


def _choose_step(peaks: np.ndarray, *, is_calibrated: bool) -> float:
    """Choose a power of ten from the typical one-second peak, which an artifact cannot coarsen."""
    min_step = MIN_STEP_MV if is_calibrated else 1e-12
    # Without units the range has no floor, so the quiet seconds of a trace must not set it.
    percentile = 50 if is_calibrated else 90
    max_peak = float(peaks.max())
    typical_peak = np.percentile(peaks[peaks > 0], percentile, method="lower") if max_peak else 0
    required_step = min(max_peak, HEADROOM * typical_peak) / FULL_SCALE
    return 10.0 ** math.ceil(math.log10(max(required_step, min_step)))


def _write_wfdb(
    recording: Recording,
    quantization: _Quantization,
    record_name: str,
    signal_path: Path,
    header_path: Path,
) -> None:
    """Write WFDB format 16, or 32 for a larger peak.

    The wfdb package is not used, because it needs the whole signal in memory.
    """
    limits = np.iinfo(np.dtype("<i2" if quantization.peak_counts <= FULL_SCALE else "<i4"))
    sums = np.zeros(len(recording.leads), np.int64)
    initial_values = np.zeros_like(sums)
    sample_count = 0
    with signal_path.open("wb") as file:
        for first, counts in quantization.chunks:
            counts = np.nan_to_num(counts.clip(-limits.max, limits.max), nan=limits.min)
            counts = counts.astype(limits.dtype)
            file.write(counts.T.tobytes())
            sums += counts.sum(1)
            sample_count = first + counts.shape[1]
            if first == 0:
                initial_values = counts[:, 0]
    record_line = f"{record_name} {len(sums)} {recording.rate_hz:.10g} {sample_count}"
    if time_of_day := _compute_time_of_day(recording):
        record_line += f" {time_of_day:%H:%M:%S.%f}"
    if start_time := _compute_start_time(recording):
        record_line += f" {start_time:%d/%m/%Y}"
    gain = np.format_float_positional(1 / quantization.step, 3, fractional=False, trim="-")
    encoding = f"{limits.bits} {gain}/{recording.units or 'NU'} {limits.bits}"
    signal_lines = [
        f"{record_name}.dat {encoding} 0 {initial_value} {checksum} 0 {lead}"
        for lead, initial_value, checksum in zip(
            recording.leads, initial_values, sums.astype(np.int16), strict=True
        )
    ]
    header_path.write_text("\n".join([record_line, *signal_lines]) + "\n", encoding="utf-8")


def _write_edf(recording: Recording, quantization: _Quantization, path: Path) -> None:
    """Write EDF. It has 16 bits and no missing value, so gaps and clipping become annotations."""
    import edfio

    rate_hz = recording.rate_hz
    sample_count = round(recording.end_s * rate_hz) - round(recording.start_s * rate_hz)
    record_length, record_duration_s = _choose_edf_record_size(rate_hz, sample_count)
    padded_count = math.ceil(sample_count / record_length) * record_length
    digital = np.zeros((len(recording.leads), padded_count), np.int16)
    # These spans are in samples, not seconds.
    missing = [Span("missing", sample_count, padded_count)] if padded_count > sample_count else []
    clipped: list[Span] = []
    for first, counts in quantization.chunks:
        in_range = np.nan_to_num(counts).clip(-FULL_SCALE, FULL_SCALE)
        digital[:, first : first + counts.shape[1]] = in_range
        for kind, spans, mask in (
            ("missing", missing, np.isnan(counts)),
            ("clipped", clipped, np.abs(counts) > FULL_SCALE),
        ):
            edges = first + np.transpose(find_runs(mask.any(0)))
            spans.extend(Span(kind, start, stop) for start, stop in edges.tolist())
    physical_max = float(f"{FULL_SCALE * quantization.step:.5g}")
    signals = [
        edfio.EdfSignal.from_digital(
            lead_counts,
            record_length / record_duration_s,
            label=lead.encode("ascii", "replace").decode()[:16],
            physical_dimension=recording.units or "",
            physical_range=(-physical_max, physical_max),
            digital_range=(-FULL_SCALE, FULL_SCALE),
        )
        for lead, lead_counts in zip(recording.leads, digital, strict=True)
    ]
    annotations = [
        edfio.EdfAnnotation(
            round(span.start_s / rate_hz, 4), round(span.duration_s / rate_hz, 4), span.kind
        )
        for span in (*merge_spans(missing), *merge_spans(clipped))
    ]
    start_time = _compute_start_time(recording)
    start_date = start_time.date() if start_time and start_time.year in EDF_YEARS else None
    time_of_day = _compute_time_of_day(recording)
    edfio.Edf(
        signals,
        recording=edfio.Recording(startdate=start_date),
        starttime=time_of_day and time_of_day.replace(microsecond=0),
        data_record_duration=record_duration_s,
        annotations=annotations or None,
    ).write(path)


def _choose_edf_record_size(rate_hz: float, sample_count: int) -> tuple[int, float]:
    """Choose the length of an EDF data record, in samples and in seconds.

    The duration must be exact in the header's eight characters. Among those, prefer the least
    padding, and then the duration closest to 1 s.
    """
    lengths = np.arange(math.ceil(rate_hz / 10), math.floor(2 * rate_hz))
    durations_s = np.round(lengths / rate_hz, 6)
    rate_errors = np.abs(lengths / durations_s / rate_hz - 1).round(7)
    best_index = np.lexsort((np.abs(durations_s - 1), -sample_count % lengths, rate_errors))[0]
    return int(lengths[best_index]), float(durations_s[best_index])


def _compute_start_time(recording: Recording) -> datetime | None:
    """Compute the date and time of the first written sample."""
    return recording.start_time and recording.start_time + timedelta(seconds=recording.start_s)


def _compute_time_of_day(recording: Recording) -> time | None:
    """Compute the time of day of the first written sample, also for a file without a date."""
    if start_time := _compute_start_time(recording):
        return start_time.time()
    if recording.start_time_of_day is None:
        return None
    origin = datetime.combine(date.min, recording.start_time_of_day)
    return (origin + timedelta(seconds=recording.start_s)).time()
