"""Keep the recordings that an import reads ahead of scoring, so that it parses each file once."""

from ...shared.readers import ReadOptions, read_recording
from ...shared.recording import Recording

MAX_CACHED_BYTES = 1 << 29
MAX_CACHED_WAVEFORMS = 128  # each may hold a file descriptor
BYTES_PER_SAMPLE = 4


class RecordingCache:
    """Holds each recording from `read` until `pop`. Past the limits, a file is just read again."""

    def __init__(self, read_options: ReadOptions | None, *, is_enabled: bool = True) -> None:
        self._read_options = read_options
        self._free_bytes = MAX_CACHED_BYTES if is_enabled else 0
        self._waveform_count = 0
        self._recordings: dict[str, Recording] = {}

    def read(self, file: str) -> Recording:
        if file in self._recordings:
            return self._recordings[file]
        recording = read_recording(file, self._read_options)
        size = _estimate_bytes(recording)
        waveform_count = self._waveform_count + recording.has_samples
        if size < self._free_bytes and waveform_count <= MAX_CACHED_WAVEFORMS:
            self._recordings[file] = recording
            self._free_bytes -= size
            self._waveform_count = waveform_count
        return recording

    def pop(self, file: str) -> Recording | None:
        if (recording := self._recordings.pop(file, None)) is not None:
            self._free_bytes += _estimate_bytes(recording)
            self._waveform_count -= recording.has_samples
        return recording


def _estimate_bytes(recording: Recording) -> int:
    if not recording.has_samples:
        return recording.times_s.nbytes + recording.heart_rate_bpm.nbytes
    return round(recording.duration_s * recording.rate_hz) * len(recording.leads) * BYTES_PER_SAMPLE
