"""Store a Holter analysis, and restore it without the model that produced it.

A snapshot is a NumPy archive, whose keys are persisted. `result` holds the JSON of the result
before any correction. The other arrays are absent for release 0.1.0, which stored only JSON, with
the corrections applied.
"""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from datetime import datetime
from typing import Any

import numpy as np

from ...shared.analysis import Analysis
from ...shared.hrv import Hrv
from ...shared.patient import Patient
from ...shared.recording import Recording
from ...shared.results import to_plain
from ...shared.spans import Span
from ..pauses import Pause, PauseDoubt
from ..sign_off import parse_sign_off
from .av_block import Conduction
from .beat_classifier import BeatPredictions
from .beat_review import find_nearest_beat
from .corrections import Correction
from .diary import DiaryEvent
from .episode_review import ATRIAL_KINDS
from .episodes import Episode
from .groups import ShapeGroup
from .heart_rate import HeartRate
from .labels import map_symbols_to_classes
from .limitations import explain_not_assessed
from .pipeline import correct_holter
from .repolarization import QtcTrend, Repolarization, StTrend
from .result import NO_GROUP, AutomaticAnnotations, HolterResult, LabelledBeats, StoredFindings
from .span_sets import subtract_spans
from .st_episodes import ST_KINDS

type Document = Mapping[str, Any]
type Arrays = Mapping[str, np.ndarray]

LATER_KINDS = ("av_block", *ST_KINDS, "qtc")  # which release 0.1.0 did not assess
PREDICTION_NAMES = [field.name for field in fields(BeatPredictions)]
GROUPING_NAMES = ("probabilities", "shapes")  # large, and unused once the groups exist


def encode_snapshot(holter: HolterResult) -> bytes:
    """Encode a result without corrections, with what its report and its review need."""
    automatic = holter.automatic
    analysis = automatic.analysis
    spans = {
        "unusable": analysis.unusable,
        "long_intervals": analysis.recording.long_intervals,  # without the artifacts
        "vf": automatic.vf_spans,
        "pauses": [
            replace(pause.span, kind=pause.doubt.name if pause.doubt else "")
            for pause in automatic.pauses
        ],
    }
    arrays = {
        "spans": _encode_json({name: list(map(vars, items)) for name, items in spans.items()}),
        "times_s": analysis.beat_times_s,
        "group_indices": automatic.group_indices,
        "lead_quality": analysis.lead_quality.sum(1) / max(analysis.lead_quality.shape[1], 1),
    }
    for name in PREDICTION_NAMES:
        array = getattr(automatic.predictions, name)
        arrays[f"predictions.{name}"] = array[:0] if name in GROUPING_NAMES else array
    if automatic.conduction:
        arrays |= {f"conduction.{name}": x for name, x in automatic.conduction._asdict().items()}
    if holter.st_trend:
        arrays |= {"st.levels_mv": holter.st_trend.levels_mv, "st.qrs_mv": holter.st_trend.qrs_mv}
    return encode_result_snapshot(to_plain(holter), **arrays)


def encode_result_snapshot(result: Document, **arrays: Any) -> bytes:
    """Encode the JSON data of a result, which suffices as a snapshot."""
    buffer = io.BytesIO()
    # `np.savez_compressed` has no compression level, and its default is much slower.
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in {"result": _encode_json(result), **arrays}.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, array, allow_pickle=False)
    return buffer.getvalue()


def decode_snapshot(
    snapshot: bytes, recording: Recording, *, with_evidence: bool = True
) -> AutomaticAnnotations:
    """Restore the annotations that corrections apply to.

    If the present model reproduces the stored episodes from the stored evidence, a correction has
    the same effect as on a new analysis. Otherwise the episodes that need a model stay as stored.
    They also do without `with_evidence`, which is faster and suffices for display.
    """
    with np.load(io.BytesIO(snapshot)) as archive:
        arrays = dict(archive)
    result = json.loads(arrays["result"].tobytes())
    stored = _restore_annotations(result, arrays, recording)
    if not with_evidence:
        return stored
    try:
        evidence = _attach_evidence(stored, arrays)
    except KeyError:  # the present model needs evidence that the earlier one did not give
        return stored
    return evidence if _is_reproducible(restore_result(result, evidence)) else stored


def restore_result(result: Document, automatic: AutomaticAnnotations) -> HolterResult:
    """Rebuild a result from its JSON data. No finding is computed again."""
    recording = automatic.analysis.recording
    times_s = np.array(result["beats"]["times_s"], float)
    unusable = _build_all(Span, result["unusable"])
    episodes = _build_all(Episode, result["episodes"])
    gaps = [*unusable, *(episode for episode in episodes if episode.kind == "vf")]
    gaps += subtract_spans(automatic.analysis.unusable, gaps)
    gaps.sort(key=lambda span: span.start_s)
    source_s = automatic.analysis.beat_times_s.round(6)
    group_indices = np.full(len(times_s), NO_GROUP)
    group_indices[np.isin(times_s, source_s)] = automatic.group_indices[np.isin(source_s, times_s)]
    reasons = _get_not_assessed_reasons(result, recording)
    patient = Patient(**result.get("patient", {"id": result["patient_id"]}))
    return HolterResult(
        urgency=result.get("urgency", ""),  # release 0.1.0 stored it outside the result
        patient_id=result["patient_id"],
        start_time=result["start_time"] and datetime.fromisoformat(result["start_time"]),
        duration_s=result["duration_s"],
        analysable_s=result["analysable_s"],
        heart_rate=result["heart_rate"] and _build(HeartRate, result["heart_rate"]),
        counts=result["counts"],
        af_burden=result["af_burden"],
        episodes=episodes,
        not_assessed=tuple(reasons),
        not_assessed_reasons=reasons,
        st_trend=automatic.repolarization.st_trend,
        qtc_trend=automatic.repolarization.qtc_trend,
        hrv=_build(Hrv, result["hrv"]),
        groups=_build_all(ShapeGroup, result["groups"]),
        corrections=_build_all(Correction, result["corrections"]),
        unusable=unusable,
        beats=LabelledBeats(
            times_s=times_s,
            labels=np.array(result["beats"]["labels"], "U1"),
            rr_ms=Analysis(recording, times_s, tuple(gaps)).rr_ms,
            group_indices=group_indices,
        ),
        automatic=automatic,
        patient=patient,
        sign_off=parse_sign_off(result.get("sign_off", {})),
        diary=_build_all(DiaryEvent, result.get("diary", ())),
    )


def _restore_annotations(
    result: Document, arrays: Arrays, recording: Recording
) -> AutomaticAnnotations:
    episodes = _build_all(Episode, result["episodes"])
    groups = _build_all(ShapeGroup, result["groups"])
    corrections = _build_all(Correction, result["corrections"])
    labels = np.array(result["beats"]["labels"], "U1")
    if "spans" in arrays:
        spans = json.loads(arrays["spans"].tobytes())
        unusable, vf_spans = _build_all(Span, spans["unusable"]), _build_all(Span, spans["vf"])
        pauses = [
            Pause(replace(span, kind="pause"), PauseDoubt.__members__.get(span.kind))
            for span in _build_all(Span, spans["pauses"])
        ]
        recording = replace(recording, long_intervals=_build_all(Span, spans["long_intervals"]))
        times_s, group_indices = arrays["times_s"], arrays["group_indices"]
    else:
        unusable, vf_spans, pauses = _infer_spans(
            _build_all(Span, result["unusable"]), episodes, recording
        )
        times_s = np.array(result["beats"]["times_s"], float)
        group_indices = _infer_group_indices(times_s, labels, groups, corrections)
    lead_quality = arrays.get("lead_quality", np.ones(len(recording.leads)))[:, None]
    return AutomaticAnnotations(
        analysis=Analysis(recording, times_s, unusable, lead_quality),
        vf_spans=vf_spans,
        predictions=None,
        conduction=None,
        classes=map_symbols_to_classes(labels).astype(np.int8),
        repolarization=_restore_repolarization(result, arrays),
        atrial_spans=tuple(_get_span(item) for item in episodes if item.kind in ATRIAL_KINDS),
        pauses=tuple(pauses),
        group_indices=group_indices,
        groups=groups,
        stored=StoredFindings(
            episodes=episodes,
            not_assessed_reasons=_get_not_assessed_reasons(result, recording),
            corrections=corrections,
        ),
    )


def _attach_evidence(automatic: AutomaticAnnotations, arrays: Arrays) -> AutomaticAnnotations:
    predictions = BeatPredictions(*(arrays[f"predictions.{name}"] for name in PREDICTION_NAMES))
    conduction = None
    if automatic.analysis.recording.kind == "waveform":
        conduction = Conduction(*(arrays[f"conduction.{name}"] for name in Conduction._fields))
    return replace(automatic, predictions=predictions, conduction=conduction, stored=None)


def _is_reproducible(holter: HolterResult) -> bool:
    """Check that confirming a normal beat's label, which redetects the episodes, changes none."""
    normal_s = holter.beats.times_s[holter.beats.labels == "N"]
    corrections = [Correction("N", time_s=time_s) for time_s in normal_s[:1].tolist()]
    redetected = correct_holter(holter, corrections).episodes
    return bool(corrections) and to_plain(redetected) == to_plain(holter.episodes)


def _restore_repolarization(result: Document, arrays: Arrays) -> Repolarization:
    st_trend = qtc_trend = None
    if data := result.get("st_trend"):
        levels_mv = arrays.get("st.levels_mv", np.array(data["levels_mv"], float))
        st_trend = StTrend(
            leads=tuple(data["leads"]),
            times_s=np.array(data["times_s"]),
            levels_mv=levels_mv,
            qrs_mv=arrays.get("st.qrs_mv", np.zeros((*levels_mv.shape, 1))),
        )
    if data := result.get("qtc_trend"):
        qtc_ms = np.array(data["qtc_ms"], float)
        qtc_trend = QtcTrend(times_s=np.array(data["times_s"]), qtc_ms=qtc_ms)
    limitation = result.get("not_assessed_reasons", {}).get("st_elevation")
    return Repolarization(st_trend, qtc_trend, limitation)


def _get_not_assessed_reasons(result: Document, recording: Recording) -> dict[str, str]:
    if "not_assessed_reasons" in result:
        return result["not_assessed_reasons"]
    if recording.kind != "waveform":
        return explain_not_assessed(recording, Repolarization(None, None, None))
    return dict.fromkeys(LATER_KINDS, "an earlier release made this analysis")


def _infer_spans(
    unusable: Sequence[Span], episodes: Sequence[Episode], recording: Recording
) -> tuple[tuple[Span, ...], tuple[Span, ...], list[Pause]]:
    """Infer the spans without valid intervals, those of VF, and the pauses."""
    vf_spans = tuple(_get_span(episode) for episode in episodes if episode.kind == "vf")
    doubt = PauseDoubt.LEAD_OFF if recording.kind == "waveform" else PauseDoubt.INTERVALS_ONLY
    pauses = [
        Pause(span, doubt if episode.note else None)
        for episode in episodes
        if episode.kind == "pause"
        for span in subtract_spans([_get_span(episode)], unusable)
    ]
    doubtful = [
        replace(pause.span, kind="noisy") for pause in pauses if pause.doubt is PauseDoubt.LEAD_OFF
    ]
    spans = [*unusable, *vf_spans, *subtract_spans(doubtful, vf_spans)]
    return tuple(sorted(spans, key=lambda span: span.start_s)), vf_spans, pauses


def _infer_group_indices(
    times_s: np.ndarray,
    labels: np.ndarray,
    groups: Sequence[ShapeGroup],
    corrections: Sequence[Correction],
) -> np.ndarray:
    """Assign the beats of each label that only one group has. All others get `NO_GROUP`."""
    group_indices = np.full(len(times_s), NO_GROUP, np.int16)
    group_labels = [group.label for group in groups]
    for index, label in enumerate(group_labels):
        if group_labels.count(label) == 1:
            group_indices[labels == label] = index
    for correction in corrections:
        if correction.time_s is not None and correction.label != "X":
            group_indices[find_nearest_beat(times_s, correction.time_s)] = NO_GROUP
    return group_indices


def _get_span(episode: Episode) -> Span:
    return Span(episode.kind, episode.start_s, episode.end_s)


def _build[T](cls: type[T], data: Document) -> T:
    """Construct the dataclass `cls`, ignoring any key that is no longer one of its fields."""
    names = {field.name for field in fields(cls)}  # type: ignore[arg-type]
    return cls(**{name: value for name, value in data.items() if name in names})


def _build_all[T](cls: type[T], items: Sequence[Document]) -> tuple[T, ...]:
    return tuple(_build(cls, item) for item in items)


def _encode_json(data: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(data, default=float).encode(), np.uint8)
