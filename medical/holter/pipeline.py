"""The Holter pipeline: from detected beats to labels and episodes, before and after a review."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time

import numpy as np

from ...shared.analysis import Analysis, RecordingSource, to_analysis
from ...shared.errors import UnusableError
from ...shared.hrv import measure_hrv, normal_intervals
from ...shared.patient import Patient
from ...shared.progress import Progress, no_progress
from ...shared.spans import Span
from ..af import MIN_INTERVALS
from ..pauses import MIN_PAUSE_S, Pause, PauseDoubt, find_pauses, remove_low_amplitude_beats
from ..sign_off import SignOff
from ..triage import triage_holter
from .atrial import (
    WaveformEvidence,
    find_atrial_episodes,
    is_sinus_acceleration,
    is_sinus_after_pause,
)
from .av_block import Conduction, find_av_blocks, measure_conduction
from .beat_classifier import BeatPredictions, classify_beats
from .beat_review import ReviewedBeats, apply_beat_corrections, clear_blocked_waves
from .block_types import BlockType
from .class_priors import select_classes
from .clock import apply_clock
from .corrections import BEAT_ACTIONS, Correction
from .diary import DiaryEntry, correlate_diary
from .episode_review import ATRIAL_KINDS, apply_episode_corrections, update_signal_quality
from .episodes import (
    Episode,
    build_episode,
    build_long_interval_episodes,
    find_ectopic_patterns,
    find_ectopic_runs,
    find_rate_episodes,
)
from .groups import group_beats
from .heart_rate import measure_heart_rate
from .interval_artifacts import remove_interval_artifacts
from .labels import CLASSES, F, N, S, V
from .limitations import explain_not_assessed
from .repolarization import measure_repolarization
from .result import AutomaticAnnotations, HolterResult, LabelledBeats
from .span_sets import compute_burden, is_within_spans, subtract_spans
from .st_episodes import find_st_episodes
from .stored_findings import merge_stored_episodes, require_applied_corrections
from .ventricular import mark_ventricular_rhythms, relabel_ectopic_runs

MIN_BEATS = 3
CONFIRMATION_NOTE = "Needs confirmation by an ECG."


def analyse_holter(
    recording: RecordingSource,
    *,
    patient_id: str | None = None,
    corrections: Sequence[Correction] = (),
    patient: Patient | None = None,
    sign_off: SignOff | None = None,
    clock: datetime | time | None = None,
    diary: Sequence[DiaryEntry] = (),
    progress: Progress = no_progress,
) -> HolterResult:
    """Label each beat of an ambulatory ECG, and find the arrhythmia episodes.

    Parameters
    ----------
    recording : path, Recording or Analysis
        10 s to 14 days of waveform, in any number of leads, or of RR intervals.
    patient_id : str, optional
        An identifier for the report.
    corrections : sequence of Correction, optional
        A reviewer's corrections to an earlier analysis of the same recording.
    patient : Patient, optional
        Details that override the file's.
    sign_off : SignOff, optional
        The reader's confirmation; by default, unconfirmed.
    clock : datetime.datetime or datetime.time, optional
        The clock time at 0 s. It overrides the file's.
    diary : sequence of DiaryEntry, optional
        The patient's symptoms, each of which gets its rhythm and a strip.
    progress : callable, optional
        Called with a stage name and its completed fraction.

    Returns
    -------
    HolterResult
        Beats, episodes, heart rate, HRV and urgency.

    Raises
    ------
    UnreadableError
        If `recording` cannot be read or holds neither a waveform nor intervals, or if a
        correction or diary entry does not match the analysis.
    UnusableError
        If it has neither three beats nor ventricular fibrillation.
    """
    analysis = to_analysis(recording, progress)
    analysis.recording.require_kind("a Holter analysis", "waveform", "intervals")
    analysis = replace(analysis, recording=apply_clock(analysis.recording, clock))
    automatic = _annotate_recording(analysis, progress)
    holter = _build_holter_result(automatic, patient_id, tuple(corrections))
    return replace(
        holter,
        patient=analysis.recording.patient.override(patient).override(Patient(id=patient_id)),
        sign_off=sign_off or SignOff(),
        diary=correlate_diary(holter, diary),
    )


def correct_holter(holter: HolterResult, corrections: Sequence[Correction]) -> HolterResult:
    """Apply a reviewer's corrections, and recompute the episodes, HRV and urgency.

    Parameters
    ----------
    holter : HolterResult
        The result to correct.
    corrections : sequence of Correction
        The corrections. They replace any that `holter` already has.

    Returns
    -------
    HolterResult
        A new result, which is not signed off; `holter` is unchanged.

    Raises
    ------
    UnreadableError
        If a correction names an unknown group, beat or episode, or contradicts another.
    """
    corrected = _build_holter_result(holter.automatic, holter.patient_id, tuple(corrections))
    diary = [DiaryEntry(event.time_s, event.symptom) for event in holter.diary]
    return replace(corrected, patient=holter.patient, diary=correlate_diary(corrected, diary))


def _annotate_recording(analysis: Analysis, progress: Progress) -> AutomaticAnnotations:
    has_waveform = analysis.recording.kind == "waveform"
    analysis, vf_spans, vt_spans = mark_ventricular_rhythms(analysis)
    if not vf_spans:
        _require_beats(analysis)
    if has_waveform:
        analysis = remove_low_amplitude_beats(analysis)
    else:
        analysis = remove_interval_artifacts(analysis)
        _require_beats(analysis)
    pauses = tuple(find_pauses(analysis))
    # The interval of a certain pause is valid, although the quality gate rejected it.
    certain_pauses = [pause.span for pause in pauses if pause.doubt is None]
    analysis = replace(analysis, unusable=tuple(subtract_spans(analysis.unusable, certain_pauses)))

    times_s = analysis.beat_times_s
    predictions = classify_beats(analysis, progress)
    classes = select_classes(predictions.probabilities)
    if has_waveform:
        classes = relabel_ectopic_runs(analysis, classes, predictions, vt_spans)
    conduction = measure_conduction(analysis, predictions) if has_waveform else None
    is_ventricular = np.isin(classes, (V, F))
    atrial_spans = _find_atrial_spans(
        analysis, predictions, conduction, is_ventricular, slice(None)
    )
    is_premature = (classes == S) if has_waveform else (classes != N)
    p_scores = None if conduction is None else conduction.p_scores
    classes[is_sinus_acceleration(is_premature, classes, analysis.rr_ms, p_scores)] = N
    classes[is_premature & is_within_spans(atrial_spans, times_s)] = N  # AF has no premature beats
    if conduction is not None:  # a beat is early only relative to the dropped beats around it
        classes[is_sinus_after_pause(classes, analysis.rr_ms, conduction)] = N
        blocks = find_av_blocks(times_s, conduction, atrial_spans)
        drops = [span for span in blocks if span.kind != BlockType.FIRST_DEGREE]
        classes[is_premature & is_within_spans(drops, times_s) & np.isfinite(conduction.pr_ms)] = N
    group_indices, groups = group_beats(times_s, classes, predictions)
    return AutomaticAnnotations(
        analysis=analysis,
        vf_spans=vf_spans,
        predictions=predictions,
        conduction=conduction,
        classes=classes,
        repolarization=measure_repolarization(analysis, classes),
        atrial_spans=tuple(atrial_spans),
        pauses=pauses,
        group_indices=group_indices,
        groups=groups,
    )


def _require_beats(analysis: Analysis) -> None:
    try:
        analysis.require_beats(MIN_BEATS, "a Holter analysis")
    except UnusableError as error:
        noisy_spans = (span for span in analysis.unusable if span.kind == "noisy")
        if any(span.duration_s >= MIN_PAUSE_S for span in noisy_spans):
            note = "Without beats to compare with, asystole cannot be told from a loose electrode."
            raise UnusableError(f"{error} {note}") from None
        raise


def _find_atrial_spans(
    analysis: Analysis,
    predictions: BeatPredictions,
    conduction: Conduction | None,
    is_ectopic: np.ndarray,
    selection: np.ndarray | slice,
) -> list[Span]:
    """Find AF and flutter. `selection` indexes `predictions` and `conduction` for `analysis`."""
    waveform = None
    if conduction is not None:
        conduction = Conduction(*(array[selection] for array in conduction))
        af, flutter = predictions.af[selection], predictions.flutter[selection]
        waveform = WaveformEvidence(af, flutter, conduction)
    return find_atrial_episodes(analysis.beat_times_s, analysis.rr_ms, is_ectopic, waveform)


def _review_beats(
    automatic: AutomaticAnnotations, beats: ReviewedBeats
) -> tuple[Analysis, np.ndarray, Sequence[Pause], Sequence[Episode]]:
    """Return the analysis, the classes, the pauses and the episodes of the corrected `beats`."""
    analysis = replace(automatic.analysis, beat_times_s=beats.times_s)
    classes = beats.classes.copy()
    changed_s = np.union1d(beats.inserted_s, beats.removed_s)
    is_changed = len(changed_s) > 0 or beats.is_reviewed.any()
    atrial_spans: Sequence[Span] = automatic.atrial_spans
    if is_changed and automatic.predictions and len(automatic.classes):
        is_reviewed_s = beats.is_reviewed & (classes == S)
        is_ectopic = np.isin(classes, (V, F)) | is_reviewed_s
        atrial_spans = _find_atrial_spans(
            analysis, automatic.predictions, automatic.conduction, is_ectopic, beats.source_indices
        )
        is_atrial = is_within_spans(atrial_spans, beats.times_s)
        classes[(classes == S) & ~is_reviewed_s & is_atrial] = N
    pauses = find_pauses(analysis) if len(changed_s) else automatic.pauses
    if automatic.stored and not is_changed:
        return analysis, classes, pauses, automatic.stored.episodes
    automatic = replace(automatic, conduction=clear_blocked_waves(automatic, beats.inserted_s))
    episodes: Sequence[Episode]
    episodes = _collect_episodes(automatic, analysis, classes, atrial_spans, pauses)
    if automatic.stored:
        episodes = merge_stored_episodes(automatic.stored, episodes, changed_s)
    return analysis, classes, pauses, episodes


def _build_holter_result(
    automatic: AutomaticAnnotations, patient_id: str | None, corrections: tuple[Correction, ...]
) -> HolterResult:
    if automatic.stored:
        require_applied_corrections(automatic.stored, corrections)
    beat_corrections = [item for item in corrections if item.action in BEAT_ACTIONS]
    beats = apply_beat_corrections(automatic, beat_corrections)
    analysis, classes, pauses, detected = _review_beats(automatic, beats)
    reviewed = apply_episode_corrections(
        detected,
        analysis,
        classes,
        corrections,
        lambda: _review_beats(automatic, apply_beat_corrections(automatic, ()))[-1],
    )
    explained_spans = [*automatic.vf_spans, *(pause.span for pause in pauses)]
    analysis, is_kept, unusable = update_signal_quality(analysis, explained_spans, reviewed)
    classes = reviewed.classes[is_kept]
    group_indices = beats.group_indices[is_kept]
    episodes = reviewed.episodes
    atrial_spans = [episode for episode in episodes if episode.kind in ATRIAL_KINDS]
    recording = analysis.recording
    times_s = analysis.beat_times_s
    rr_ms = analysis.rr_ms
    analysable_s = recording.duration_s - sum(span.duration_s for span in unusable)
    nn_ms = normal_intervals(rr_ms, (classes == N) & ~is_within_spans(atrial_spans, times_s))
    label_by_group = {item.group: item.label for item in corrections if item.group and item.label}
    class_counts = np.bincount(classes, minlength=len(CLASSES)).tolist()
    not_assessed_reasons = explain_not_assessed(recording, automatic.repolarization)
    if automatic.stored:
        not_assessed_reasons = automatic.stored.not_assessed_reasons
    return HolterResult(
        urgency=triage_holter(
            [Span(item.subtype or item.kind, item.start_s, item.end_s) for item in episodes],
            times_s,
            rr_ms,
            has_abnormal_beats=bool((classes != N).any()),
            analysable_fraction=analysable_s / recording.duration_s,
        ),
        patient_id=patient_id,
        start_time=recording.start_time,
        duration_s=recording.duration_s,
        analysable_s=analysable_s,
        heart_rate=measure_heart_rate(times_s, rr_ms),
        counts=dict(zip(CLASSES, class_counts, strict=True)),
        af_burden=_compute_af_burden(analysis, atrial_spans, unusable),
        episodes=episodes,
        not_assessed=tuple(not_assessed_reasons),
        not_assessed_reasons=not_assessed_reasons,
        st_trend=automatic.repolarization.st_trend,
        qtc_trend=automatic.repolarization.qtc_trend,
        hrv=measure_hrv(times_s, nn_ms),
        groups=tuple(
            replace(group, label=label_by_group.get(group.name, group.label))
            for group in automatic.groups
        ),
        corrections=corrections,
        unusable=tuple(unusable),
        beats=LabelledBeats(
            times_s=times_s,
            labels=np.array(list(CLASSES))[classes],
            rr_ms=rr_ms,
            group_indices=group_indices,
        ),
        automatic=automatic,
    )


def _collect_episodes(
    automatic: AutomaticAnnotations,
    analysis: Analysis,
    classes: np.ndarray,
    atrial_spans: Sequence[Span],
    pauses: Sequence[Pause],
) -> tuple[Episode, ...]:
    """Build the episodes of every kind, ordered by onset."""
    times_s = analysis.beat_times_s
    rr_ms = analysis.rr_ms
    ectopic_runs = list(find_ectopic_runs(times_s, rr_ms, classes))
    asystoles = [pause.span for pause in pauses if pause.doubt is not PauseDoubt.FINE_VF]
    spans = [
        *subtract_spans(automatic.vf_spans, asystoles),
        *atrial_spans,
        *ectopic_runs,
        *find_ectopic_patterns(times_s, rr_ms, classes),
        *find_rate_episodes(times_s, rr_ms, ectopic_runs),
    ]
    if automatic.conduction is not None:
        spans += find_av_blocks(automatic.analysis.beat_times_s, automatic.conduction, atrial_spans)
    episodes = [build_episode(span, times_s, rr_ms) for span in spans]
    episodes += [
        build_episode(pause.span, times_s, rr_ms, pause.doubt.value if pause.doubt else None)
        for pause in pauses
    ]
    if st_trend := automatic.repolarization.st_trend:
        episodes += find_st_episodes(st_trend, times_s, rr_ms)
    episodes += build_long_interval_episodes(analysis.recording)
    if analysis.recording.kind != "waveform":
        episodes = [
            replace(episode, note=f"{episode.note or ''} {CONFIRMATION_NOTE}".lstrip())
            for episode in episodes
        ]
    return tuple(sorted(episodes, key=lambda episode: episode.start_s))


def _compute_af_burden(
    analysis: Analysis, atrial_spans: Sequence[Span], unusable: Sequence[Span]
) -> float | None:
    if np.isfinite(analysis.rr_ms).sum() < MIN_INTERVALS:
        return None
    af_spans = [span for span in atrial_spans if span.kind == "af"]
    times_s = analysis.beat_times_s
    return float(compute_burden(af_spans, unusable, times_s[:1], times_s[-1:])[0])
