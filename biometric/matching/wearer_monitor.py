"""Continuous authentication: detect a change of wearer. Every event depends on past signal only.

The enrollment verifies the wearer. From then on each window is also compared with the wearer's
recent beats, because a change of wearer needs a break in contact or an abrupt change of the QRS.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ...shared.analysis import Analysis, RecordingSource, analyse, to_analysis, to_recording
from ...shared.errors import UnusableError
from ...shared.execution.stalls import Stall
from ...shared.recording import Recording
from ..features.embedding import select_identity_lead
from ..features.samples import is_source_collection
from ..features.wearer_windows import (
    WINDOW_S,
    WearerWindow,
    WindowMorphology,
    extract_wearer_windows,
)
from .calibration import get_enrollment_threshold, get_threshold
from .recent_beats import RecentBeats

WearerState = Literal["verified", "changed", "signal_lost"]

STEP_S = 4.0
SIGNAL_TIMEOUT_S = 30.0
CONTEXT_S = 2.0  # buffered before a live window, for the filters and the detector
MAX_BUFFER_S = 60.0
UNDECIDED_MESSAGE = "The signal is too short, poor or ambiguous to verify the wearer."

# A scaled score is 0 where 10% of non-mated recordings match, and 1 at the threshold for MATCH_FAR.
MATCH_FAR = 0.01
# Scaled scores below these are evidence of another wearer. The neutral score for the enrollment
# rises with the usable time without a verification, so that the test cannot stay undecided.
NEUTRAL_RECENT_SCORE = 0.7
NEUTRAL_ENROLLMENT_SCORES = (0.0, 0.7)
UNVERIFIED_DURATIONS_S = (16.0, 90.0)
ENROLLMENT_WEIGHT = 0.5  # of an enrollment score that exceeds the score against the recent beats
MAX_CONTINUOUS_QRS_DISTANCE = 0.004  # from the recent beats; more is an abrupt change
MIN_RECOGNISED_RECENT_SCORE = 1.3  # scaled; without an abrupt change, it verifies the wearer again

EVIDENCE_PER_SCORE = 2.5
EVIDENCE_PER_QRS_DECADE = 1.0
OWN_BEAT_EVIDENCE = -0.3  # of a window in which the wearer's beats occur among others
MAX_WINDOW_EVIDENCE = 1.0  # so that one noise burst cannot signal a change
UNBROKEN_CONTACT_WEIGHT = 0.7
# A QRS this distant may be a run of ventricular rhythm, which must last longer to be a change.
MIN_VENTRICULAR_QRS_DISTANCE = 0.08
VENTRICULAR_WEIGHT = 0.5
MAX_TRACKED_EVIDENCE = -0.5  # of a window that joins the recent beats
MIN_VERIFIED_EVIDENCE = 0.5
MIN_CHANGED_EVIDENCE = 2.0


@dataclass(frozen=True)
class WearerEvent:
    """A change of the wearer's state.

    Attributes
    ----------
    kind : {"verified", "changed", "signal_lost"}
        The new state. "changed" means that the wearer is not the person, whoever wore it before.
    time_s : float
        The time of detection, in seconds.
    since_s : float
        The start of the signal that supports the event, in seconds.
    score : float or None
        The last window's score, on the scale of `verify`.
    """

    kind: WearerState
    time_s: float
    since_s: float
    score: float | None


class _Evidence(NamedTuple):
    """One window's evidence. Both are negative for a window that is ambiguous."""

    match: float  # that the wearer is the person
    change: float  # that the wearer is somebody else


class WearerMonitor:
    """Tracks one wearer's state. Call either `process_analysis` or `process_chunk`, not both.

    With `requires_enrollment_match`, the recent beats cannot verify the wearer again. Set it where
    a login on the same signal follows each "verified" event.
    """

    def __init__(self, template: np.ndarray, *, requires_enrollment_match: bool = False) -> None:
        self.state: WearerState | None = None
        self._template = template
        self._requires_enrollment_match = requires_enrollment_match
        self._mismatch_score = get_enrollment_threshold()
        self._score_range = get_threshold(MATCH_FAR) - self._mismatch_score
        self._recent_beats: RecentBeats | None = None  # None until the wearer is verified
        self._unverified_beats: RecentBeats | None = None  # until then
        self._is_contact_broken = True  # since the wearer was last recognised
        self._unverified_s = 0.0
        self._lead: str | None = None
        self._match_cusum = _Cusum(MIN_VERIFIED_EVIDENCE)
        self._change_cusum = _Cusum(MIN_CHANGED_EVIDENCE)
        self._next_window_s: float | None = None
        self._last_usable_s = math.nan  # the end of the last usable window
        self._buffer: Recording | None = None

    def process_analysis(self, analysis: Analysis) -> list[WearerEvent]:
        """Score the unprocessed windows of a complete or growing recording."""
        analysis.recording.require_kind("watching the wearer", "waveform")
        starts_s = self._list_pending_starts(analysis.recording)
        if not len(starts_s):
            return []
        self._next_window_s = starts_s[-1] + STEP_S
        windows = extract_wearer_windows(analysis, self._select_lead(analysis), starts_s)
        return [event for window in windows if (event := self._process_window(window))]

    def process_chunk(self, chunk: Recording | Stall) -> list[WearerEvent]:
        """Process the next chunk of a live waveform. A gap between chunks is missing signal."""
        if isinstance(chunk, Stall):
            return self._report_stall(chunk)
        chunk = to_recording(chunk, parameter="source")
        chunk.require_kind("watching the wearer", "waveform")
        self._buffer = self._extend_buffer(chunk)
        if not len(self._list_pending_starts(self._buffer)):
            return []
        return self.process_analysis(analyse(self._buffer))

    def _extend_buffer(self, chunk: Recording) -> Recording:
        """Return `chunk`, preceded by the buffered samples that the next window needs."""
        buffer = self._buffer
        start_s = chunk.start_s
        if buffer and self._next_window_s is not None:
            start_s = max(
                buffer.start_s, self._next_window_s - CONTEXT_S, chunk.start_s - MAX_BUFFER_S
            )
        samples = chunk.read(start_s, chunk.end_s)
        if buffer:
            first_sample_s = round(start_s * buffer.rate_hz) / buffer.rate_hz
            buffered = buffer.read(
                first_sample_s, first_sample_s + samples.shape[1] / buffer.rate_hz
            )
            samples = np.where(np.isnan(samples), buffered, samples)
        return Recording.from_samples(
            samples, chunk.rate_hz, chunk.leads, units=chunk.units, start_s=start_s
        )

    def _report_stall(self, stall: Stall) -> list[WearerEvent]:
        """Discard all evidence and buffered samples: the wearer may change during a stall."""
        end_s = self._buffer.end_s if self._buffer else 0.0
        self._reset_evidence()
        self._buffer = None
        self._next_window_s = None
        event = self._set_state("signal_lost", end_s + stall.duration_s, end_s, None)
        return [event] if event else []

    def _select_lead(self, analysis: Analysis) -> int:
        """Keep a verified wearer's lead, since a switch would be an abrupt change of the QRS."""
        leads = analysis.recording.leads
        if self.state != "verified" or self._lead not in leads:
            self._lead = leads[select_identity_lead(analysis)]
        return leads.index(self._lead)

    def _process_window(self, window: WearerWindow) -> WearerEvent | None:
        if math.isnan(self._last_usable_s):
            self._last_usable_s = window.start_s
        self._is_contact_broken |= window.has_contact_break
        morphology = window.morphology
        evidence = self._weigh_morphology(morphology, window.is_ectopic) if morphology else None
        if morphology is None or evidence is None:
            return self._skip_window(window)
        self._last_usable_s = window.end_s
        score = float(morphology.embedding @ self._template)
        is_match = self._match_cusum.add_evidence(evidence.match, window.start_s)
        if is_match and self.state != "verified":
            self._change_cusum.reset()
            self._recent_beats = self._recent_beats or RecentBeats(morphology)
            self._is_contact_broken = False
            return self._set_state("verified", window.end_s, self._match_cusum.since_s, score)
        self._track_wearer(morphology, evidence)
        if self._change_cusum.add_evidence(evidence.change, window.start_s):
            self._match_cusum.reset()
            return self._set_state("changed", window.end_s, self._change_cusum.since_s, score)
        return None

    def _skip_window(self, window: WearerWindow) -> WearerEvent | None:
        """Report `signal_lost` once no window has been usable for SIGNAL_TIMEOUT_S."""
        if window.end_s - self._last_usable_s < SIGNAL_TIMEOUT_S:
            return None
        self._reset_evidence()
        return self._set_state("signal_lost", window.end_s, self._last_usable_s, None)

    def _weigh_morphology(self, morphology: WindowMorphology, is_ectopic: bool) -> _Evidence | None:
        """Weigh one window. Return None if premature beats may be why it does not match."""
        score = self._scale_score(float(morphology.embedding @ self._template))
        if score >= 1:
            return _Evidence(match=EVIDENCE_PER_SCORE * (score - 1), change=-MAX_WINDOW_EVIDENCE)
        if self._recent_beats:
            return self._weigh_continuity(self._recent_beats, morphology, score)
        return None if is_ectopic else self._weigh_unverified(morphology, score)

    def _weigh_unverified(self, morphology: WindowMorphology, score: float) -> _Evidence:
        """Weigh a window before any verification.

        An ambiguous score is weak evidence, unless the beat has also changed abruptly.
        """
        self._unverified_s += STEP_S
        neutral_score = np.interp(
            self._unverified_s, UNVERIFIED_DURATIONS_S, NEUTRAL_ENROLLMENT_SCORES
        )
        change = EVIDENCE_PER_SCORE * (neutral_score - score)
        self._unverified_beats = self._unverified_beats or RecentBeats(morphology)
        discontinuity = self._weigh_continuity(self._unverified_beats, morphology, score).change
        if discontinuity <= MAX_TRACKED_EVIDENCE:
            self._unverified_beats.add_window(morphology)
        else:
            self._unverified_beats.discard_pending()
        return _Evidence(match=EVIDENCE_PER_SCORE * (score - 1), change=max(change, discontinuity))

    def _weigh_continuity(
        self, recent_beats: RecentBeats, morphology: WindowMorphology, enrollment_score: float
    ) -> _Evidence:
        """Weigh a window that does not match the enrollment against the wearer's recent beats."""
        similarity = recent_beats.compare_window(morphology)
        recent_score = self._scale_score(similarity.score)
        qrs_decades = math.log10(max(similarity.qrs_distance, 1e-4) / MAX_CONTINUOUS_QRS_DISTANCE)
        match_margin = enrollment_score - 1
        if qrs_decades <= 0 and not self._requires_enrollment_match:
            match_margin = max(match_margin, recent_score - MIN_RECOGNISED_RECENT_SCORE)
        score = recent_score + ENROLLMENT_WEIGHT * max(enrollment_score - recent_score, 0)
        change = EVIDENCE_PER_SCORE * (NEUTRAL_RECENT_SCORE - score)
        # A heart can change its QRS abruptly too, so a distant QRS alone is no evidence.
        change += EVIDENCE_PER_QRS_DECADE * min(qrs_decades, 0)
        if change > OWN_BEAT_EVIDENCE and recent_beats.has_own_beats(morphology):
            change = OWN_BEAT_EVIDENCE
        elif change > 0 and not self._is_contact_broken:
            may_be_ventricular = similarity.qrs_distance >= MIN_VENTRICULAR_QRS_DISTANCE
            weight = VENTRICULAR_WEIGHT if may_be_ventricular else UNBROKEN_CONTACT_WEIGHT
            change = weight * min(change, MAX_WINDOW_EVIDENCE)
        return _Evidence(match=EVIDENCE_PER_SCORE * match_margin, change=change)

    def _track_wearer(self, morphology: WindowMorphology, evidence: _Evidence) -> None:
        """Add a window to the recent beats, if it is clearly of the verified wearer."""
        if self._recent_beats is None:
            return
        if self.state == "verified" and evidence.change <= MAX_TRACKED_EVIDENCE:
            self._recent_beats.add_window(morphology)
            self._is_contact_broken = False
        else:
            self._recent_beats.discard_pending()

    def _scale_score(self, score: float) -> float:
        return (score - self._mismatch_score) / self._score_range

    def _reset_evidence(self) -> None:
        self._match_cusum.reset()
        self._change_cusum.reset()
        self._is_contact_broken = True

    def _set_state(
        self, state: WearerState, time_s: float, since_s: float, score: float | None
    ) -> WearerEvent | None:
        """Return an event if `state` differs from the current state."""
        if state == self.state:
            return None
        self.state = state
        return WearerEvent(state, time_s, since_s, score)

    def _list_pending_starts(self, recording: Recording) -> np.ndarray:
        """Return the start times, in seconds, of the complete windows that are not yet scored."""
        if self._next_window_s is None:
            self._next_window_s = recording.start_s
        first_s = max(self._next_window_s, recording.start_s)
        return np.arange(first_s, recording.end_s - WINDOW_S + 1e-6, STEP_S)


def monitor_wearer(
    template: np.ndarray, source: RecordingSource | Iterable[Recording | Stall]
) -> Iterator[WearerEvent]:
    """Yield the events of a recording or of live chunks.

    Raise `UnusableError` if `source` ends without a "verified" or "changed" event.
    """
    monitor = WearerMonitor(template)
    event_batches: Iterable[list[WearerEvent]]
    if isinstance(source, str) or not is_source_collection(source):
        event_batches = [monitor.process_analysis(to_analysis(source, parameter="source"))]
    else:
        event_batches = map(monitor.process_chunk, source)
    has_decided = False
    for events in event_batches:
        has_decided |= any(event.kind != "signal_lost" for event in events)
        yield from events
    if not has_decided:
        raise UnusableError(UNDECIDED_MESSAGE)


class _Cusum:
    """Page's cumulative sum, clamped to [0, threshold]. `since_s` is when it last left 0."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._total = 0.0
        self.since_s = math.nan

    def add_evidence(self, evidence: float, start_s: float) -> bool:
        """Add the evidence of the window at `start_s`; return whether the threshold is reached."""
        if not self._total:
            self.since_s = start_s
        evidence = min(max(evidence, -MAX_WINDOW_EVIDENCE), MAX_WINDOW_EVIDENCE)
        self._total = min(max(self._total + evidence, 0.0), self._threshold)
        return self._total >= self._threshold

    def reset(self) -> None:
        self._total = 0.0
