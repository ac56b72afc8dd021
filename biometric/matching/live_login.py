"""Sequential verification: compare a growing probe until the evidence suffices.

Each comparison is another chance of a false match, so the interim ones use a fraction of the
target false match rate (alpha spending). They are highly correlated with the final one, so the
fractions may sum to more than 1; the identity card has the measured rate.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...shared.analysis import analyse
from ...shared.errors import EcgidError, UnusableError
from ...shared.execution.stalls import Stall
from ...shared.recording import Recording
from ..features.chunks import join_chunks, limit_chunks
from ..features.samples import BiometricSample, compute_fingerprints, extract_probe
from ..features.stream_buffer import StreamBuffer
from ..replay.fingerprints import FingerprintSource
from ..results import VerificationResult
from .verification import VerificationPolicy

INTERIM_BEAT_COUNTS = (8, 10, 13, 17)
FINAL_BEAT_COUNT = 25
INTERIM_FAR_FRACTION = 0.15
FINAL_FAR_FRACTION = 0.98
MIN_DURATION_S = 5
TIMEOUT_S = 60.0  # of signal, usable or not
NO_SIGNAL_MESSAGE = "No signal arrived."

Probe = BiometricSample | UnusableError


class LiveProbe(NamedTuple):
    """All of a stream's signal so far."""

    probe: Probe
    is_interim: bool

    def adjust_policy(self, policy: VerificationPolicy) -> VerificationPolicy:
        far_fraction = INTERIM_FAR_FRACTION if self.is_interim else FINAL_FAR_FRACTION
        return replace(policy, is_interim=self.is_interim, far_fraction=far_fraction)


def verify_stream(
    chunks: Iterable[Recording | Stall],
    policy: VerificationPolicy,
    verify_probe: Callable[[Probe, VerificationPolicy], VerificationResult],
    store_fingerprints: Callable[[FingerprintSource, np.ndarray], None],
) -> VerificationResult:
    """Call `verify_probe` on each of `iter_live_probes`, until a result is final.

    `store_fingerprints` then receives the beats that arrived after the final probe, so that no
    part of a recording that was sent as a stream is valid for another login.
    """
    # An unknown or locked name is rejected before any signal is read.
    initial_policy = replace(policy, is_interim=True)
    result = verify_probe(UnusableError(NO_SIGNAL_MESSAGE), initial_policy)
    if initial_policy.is_final(result):
        return result
    stream = StreamBuffer(chunks)
    for live_probe in iter_live_probes(stream):
        probe_policy = live_probe.adjust_policy(policy)
        result = verify_probe(live_probe.probe, probe_policy)
        if probe_policy.is_final(result):
            break
        policy = replace(policy, is_counted=True)
    probe = live_probe.probe
    if isinstance(probe, BiometricSample) and result.reason in ("match", "no_match"):
        fingerprints = compute_fingerprints(stream.read_received_signal())
        stored_count = len(probe.replay_features.all_fingerprints)
        store_fingerprints(FingerprintSource(result.decision), fingerprints[stored_count:])
    return result


def iter_live_probes(chunks: Iterable[Recording | Stall]) -> Iterator[LiveProbe]:
    """Yield a usable interim probe at each of INTERIM_BEAT_COUNTS, and then the final probe.

    A read error after an interim probe ends the stream, so that the attempt is still decided.
    """
    buffer: list[Recording] = []
    pending_counts = list(INTERIM_BEAT_COUNTS)
    interim_probe = None
    try:
        for signal in _iter_prefixes(chunks, buffer):
            analysis = analyse(signal)
            beat_count = len(analysis.beat_times_s)
            is_final = beat_count >= FINAL_BEAT_COUNT
            if not is_final and not (pending_counts and beat_count >= pending_counts[0]):
                continue
            if isinstance(probe := extract_probe(analysis), UnusableError):
                continue
            yield LiveProbe(probe, is_interim=not is_final)
            if is_final:
                return
            interim_probe = probe
            pending_counts = [count for count in pending_counts if count > beat_count]
    except EcgidError:
        if interim_probe is None:
            raise
    probe = extract_probe(join_chunks(buffer)) if buffer else UnusableError(NO_SIGNAL_MESSAGE)
    if isinstance(probe, UnusableError) and interim_probe:
        probe = interim_probe
    yield LiveProbe(probe, is_interim=False)


def _iter_prefixes(
    chunks: Iterable[Recording | Stall], buffer: list[Recording]
) -> Iterator[Recording]:
    """Append `chunks` to `buffer`, and yield its prefixes of whole seconds, for any chunk size."""
    duration_s = MIN_DURATION_S
    for chunk in limit_chunks(chunks, TIMEOUT_S):
        buffer.append(chunk)
        start_s = buffer[0].start_s
        while start_s + duration_s <= chunk.end_s + 0.5 / chunk.rate_hz:
            yield join_chunks(buffer).crop(start_s, start_s + duration_s)
            duration_s += 1
