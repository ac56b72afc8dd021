"""Read a WFDB record, with one or several segments and rates, from its header and other files."""

import re
from dataclasses import replace
from datetime import datetime, time
from pathlib import Path

import numpy as np

from ...errors import UnreadableError
from ...recording import Recording
from ..channels import Channel, select_leads
from ..errors import TRUNCATED_FILE_MESSAGE
from ..intervals import build_beat_recording
from ..limits import check_duration, check_in_memory_size
from ..options import ReadOptions
from ..waveform import ChannelReader, build_waveform, convert_to_samples, make_array_reader
from .wfdb_annotations import BEAT_ANNOTATION_SUFFIXES, read_beat_labels
from .wfdb_header import (
    get_start_time,
    parse_simple_header,
    read_header,
    read_header_lines,
    read_patient,
)
from .wfdb_signals import count_stored_frames, create_signal_reader

MAX_PRELOADED_SAMPLES = 1 << 19  # a record up to this size is read once and kept in memory

# Matches a signal line whose gain is absent or 0.
_UNCALIBRATED_SIGNAL_LINE = re.compile(r"\s*\S+\s+\S+\s*(?:$|\s0+(?:\.0*)?(?![\d.]))")


def read_wfdb(header_path: Path, options: ReadOptions) -> Recording:
    """Read a record's signals or, if it has none, its beat annotations."""
    return replace(_read_record(header_path, options), patient=read_patient(header_path))


def read_wfdb_beats(annotation_path: Path) -> Recording:
    """Read the beats of an annotation file, whose header must be in the same directory."""
    header = read_header(annotation_path.with_suffix(".hea"))
    beat_times_s = read_beat_labels(annotation_path, header.fs).times_s
    recording = build_beat_recording("wfdb", beat_times_s, get_start_time(header))
    return replace(recording, patient=read_patient(annotation_path.with_suffix(".hea")))


def _read_record(header_path: Path, options: ReadOptions) -> Recording:
    lines = read_header_lines(header_path)
    header = parse_simple_header(lines)
    if not header or not (read_channels := create_signal_reader(header_path, header.signals)):
        return _read_with_wfdb_package(header_path, lines, options)
    sample_count = header.sample_count or count_stored_frames(header_path, header.signals)
    if not sample_count:
        raise UnreadableError("The WFDB signal file contains no samples.")
    channels = [
        Channel(signal.name, signal.unit, header.rate_hz, sample_count) for signal in header.signals
    ]
    return _build_recording(channels, read_channels, header.start_time, options)


def _read_with_wfdb_package(header_path: Path, lines: list[str], options: ReadOptions) -> Recording:
    import wfdb

    header = read_header(header_path)
    is_multi_segment = isinstance(header, wfdb.MultiSegmentHeader)
    channel_header = wfdb.read_channel_header(header_path) if is_multi_segment else header
    signals = channel_header.signals if channel_header else ()
    file_names = {signal.file_name for signal in signals} - {"~"}  # `~` is a null signal
    missing_files = sorted(name for name in file_names if not header_path.with_name(name).is_file())
    if not signals or (missing_files and len(missing_files) == len(file_names)):
        for path in filter(Path.is_file, map(header_path.with_suffix, BEAT_ANNOTATION_SUFFIXES)):
            if len(beat_times_s := read_beat_labels(path, header.fs).times_s) > 1:
                return build_beat_recording("wfdb", beat_times_s, get_start_time(header))
        if missing_files:
            raise UnreadableError(
                f"The WFDB signal file {missing_files[0]} is missing from the header's directory."
            )
        raise UnreadableError("The WFDB header lists no signals.")

    # wfdb reports a default gain in mV for these signals, although their scale is unknown.
    uncalibrated_indices = {
        index
        for index, line in enumerate(lines[1:])
        if not is_multi_segment and _UNCALIBRATED_SIGNAL_LINE.match(line)
    }
    frame_count = header.n_frames or _count_frames(header_path, file_names)
    channels = [
        Channel(
            signal.name or "",
            "" if index in uncalibrated_indices and signal.units == "mV" else signal.units or "",
            header.fs * signal.samples_per_frame,
            frame_count * signal.samples_per_frame,
        )
        for index, signal in enumerate(signals)
    ]

    def read_channels(indices: list[int], start: int, stop: int) -> np.ndarray:
        samples_per_frame = signals[indices[0]].samples_per_frame
        start_frame, skipped_count = divmod(start, samples_per_frame)
        record = wfdb.read_record(
            header_path,
            layout="expanded",
            start=start_frame,
            stop=-(-stop // samples_per_frame),
            channels=indices,
            resolution=32,
        )
        return convert_to_samples(
            [row[skipped_count : skipped_count + stop - start] for row in record.signals.values]
        )

    return _build_recording(channels, read_channels, get_start_time(header), options)


def _build_recording(
    channels: list[Channel],
    read_channels: ChannelReader,
    start_time: datetime | time | None,
    options: ReadOptions,
) -> Recording:
    """Preload a short record; read the last sample of a long one, to detect truncation early."""
    # Some headers, such as BIDMC's, end each signal description with a comma.
    channels = [replace(channel, name=channel.name.rstrip(",")) for channel in channels]
    leads = select_leads(channels, options)
    sample_counts = {index: channels[index].sample_count for index in leads.values()}
    check_duration(channels[0].sample_count / channels[0].rate_hz)
    should_preload = sum(sample_counts.values()) <= MAX_PRELOADED_SAMPLES
    preloaded_rows = [np.empty(0)] * len(channels)
    for sample_count in set(sample_counts.values()):
        indices = [index for index, count in sample_counts.items() if count == sample_count]
        try:
            rows = read_channels(indices, 0 if should_preload else sample_count - 1, sample_count)
        except ValueError, RuntimeError, EOFError:
            raise UnreadableError(TRUNCATED_FILE_MESSAGE) from None
        for index, row in zip(indices, rows, strict=True):
            preloaded_rows[index] = row
    if should_preload:
        read_channels = make_array_reader(preloaded_rows)
    return build_waveform(
        "wfdb", channels, read_channels, options, start_time=start_time, leads=leads
    )


def _count_frames(header_path: Path, file_names: set[str]) -> int:
    """Count the frames of a record whose header omits its length."""
    import wfdb

    check_in_memory_size(sum(header_path.with_name(name).stat().st_size for name in file_names))
    record = wfdb.read_record(header_path, layout="expanded", channels=[0], resolution=32)
    return record.signals.n_frames
