"""The wording of the interpretation, and its agreement with the measurements and with itself."""

import random
import re
from dataclasses import replace

import pytest

from ecgid.medical.twelve_lead.interpretation import (
    EcgFeatures,
    interpret_features,
    reconcile_codes,
)
from ecgid.medical.twelve_lead.labels import AF_OR_FLUTTER, LABELS
from ecgid.medical.twelve_lead.measurements import LeadLevels, Measurements
from ecgid.medical.twelve_lead.st_criteria import apply_st_criteria
from ecgid.medical.urgency import IMMEDIATE, NO_FINDING, SOON
from ecgid.shared.patient import Patient
from ecgid.shared.signal.leads import LIMB_LEADS, TWELVE_LEADS
from tests.medical.twelve_lead.builders import NORMAL_LEAD, build_measurements, replace_leads

FINDING_CODES = [code for code in LABELS if not LABELS[code].is_rare and code != AF_OR_FLUTTER]
RHYTHM_PATTERN = (
    r"(Marked sinus|Sinus|Atrial f|Ventricular-paced|Paced|Wide-complex|Supraventricular tachy"
    r"|Unusual P axis|Bradycardia without|\w+ of undetermined origin)"
)
SECTION_PATTERNS = (
    r"bundle-branch block$|fascicular|conduction d|^Ventricular pre-excitation",
    r"axis deviation|Rightward",
    r"^Left ventricular hyp|enlargement|^Low QRS|^Voltage",
    r"consider acute|infarct, ",
    r"^(?!Widespread).*consider.*ischaemia|^Non-specific (ST|T)",
    r"QT interval",
)


def build_features(codes, measurements, probabilities=None, patient=Patient()):  # noqa: B008
    probabilities = dict.fromkeys(LABELS, 0.0) | dict.fromkeys(codes, 0.9) | (probabilities or {})
    reconciled = reconcile_codes(codes, probabilities, measurements, patient)
    return EcgFeatures(
        codes=reconciled,
        measurements=measurements,
        st_criteria=apply_st_criteria(measurements, patient, reconciled),
        patient=patient,
        probabilities=probabilities,
    )


def format_interpretation(codes, measurements=None, **changes):
    measurements = replace(measurements or build_measurements(), **changes)
    return ". ".join(interpret_features(build_features(codes.split(), measurements)).format_texts())


@pytest.mark.parametrize(
    ("codes", "changes", "expected"),
    [
        ("NORM SR", {}, "Sinus rhythm. Normal ECG"),
        (
            "NORM SR SARRH",
            {"heart_rate_bpm": 55},
            "Sinus bradycardia with sinus arrhythmia. Otherwise normal ECG",
        ),
        (
            "SBRAD MI IMI",
            {"heart_rate_bpm": 52, "pr_ms": 240},
            "Sinus bradycardia with first-degree AV block. "
            "Inferior infarct, age undetermined. Abnormal ECG",
        ),
        ("NORM SR", {"pr_ms": 240}, "Sinus rhythm with first-degree AV block. Abnormal ECG"),
        (
            "NORM SR IRBBB",
            {},
            "Sinus rhythm. Incomplete right bundle-branch block. Otherwise normal ECG",
        ),
        ("SR IRBBB", {}, "Sinus rhythm. Incomplete right bundle-branch block. Borderline ECG"),
        ("SR CD IRBBB", {"qrs_ms": 140}, "Sinus rhythm. Right bundle-branch block. Abnormal ECG"),
        (
            "SR CRBBB IRBBB LAFB",
            {"qrs_ms": 140, "axis_deg": -60},
            "Sinus rhythm. Right bundle-branch block. "
            "Left anterior fascicular block (bifascicular block). Abnormal ECG",
        ),
        ("PACE MI AMI CLBBB", {"qrs_ms": 160}, "Ventricular-paced rhythm. Abnormal ECG"),
        (
            "AFIB SR PVC",
            {"heart_rate_bpm": 120, "pr_ms": None, "qtc_ms": 510},
            "Atrial fibrillation with rapid ventricular response "
            "and premature ventricular or aberrantly conducted complexes. "
            "Markedly prolonged QT interval (QTc 510 ms). Abnormal ECG",
        ),
        (
            "SR CLBBB",
            {"qrs_ms": 160, "qtc_ms": 510},
            "Sinus rhythm. Left bundle-branch block. Abnormal ECG",
        ),
        (
            "SR CLBBB",
            {"qrs_ms": 160, "qtc_ms": 550},
            "Sinus rhythm. Left bundle-branch block. "
            "Prolonged QT interval (QTc 490 ms, adjusted for the wide QRS). Abnormal ECG",
        ),
        (
            "NORM SR",
            {"p_axis_deg": -70},
            "Unusual P axis, possible ectopic atrial rhythm. Borderline ECG",
        ),
        (
            "NORM SR",
            {"t_axis_deg": 170},
            "Sinus rhythm. Abnormal T axis, with a wide QRS-T angle. Borderline ECG",
        ),
        ("SR CD AFLT", {"pr_ms": None}, "Atrial flutter. Abnormal ECG"),
        ("SR HYP", {}, "Sinus rhythm. Possible left ventricular hypertrophy. Borderline ECG"),
        (
            "SBRAD",
            {"heart_rate_bpm": 35, "pr_ms": None},
            "Bradycardia without conducted P waves, consider AV block or sinus arrest. "
            "Abnormal ECG",
        ),
        (
            "STACH",
            {"heart_rate_bpm": 160, "pr_ms": None},
            "Supraventricular tachycardia. Abnormal ECG",
        ),
        (
            "SR MI IMI MI_LATERAL",
            {},
            "Sinus rhythm. Inferolateral infarct, age undetermined. Abnormal ECG",
        ),
    ],
)
def test_wording(codes, changes, expected):
    assert format_interpretation(codes, **changes) == expected


def test_st_alarm_replaces_the_networks_infarct_in_its_territory():
    measurements = build_measurements(II=0.2, III=0.3, aVF=0.25, aVL=-0.2)
    assert format_interpretation("SR MI IMI AMI ISCA", measurements).split(". ")[1:-1] == [
        "ST elevation in II, III, aVF with reciprocal depression, "
        "consider acute inferior infarct (STEMI)",
        "Anterior infarct, age undetermined",
    ]


@pytest.mark.parametrize(
    ("probability", "stage", "text", "urgency"),
    [
        (0.9, "acute", "Inferior infarct, possibly acute", IMMEDIATE),
        (0.4, "acute", "Possible inferior infarct, possibly acute", SOON),
        (0.4, "old", "Possible inferior infarct, age undetermined", SOON),
        (0.9, "old", "Inferior infarct, probably old", SOON),
    ],
)
def test_infarct_stage(probability, stage, text, urgency):
    features = build_features(["SR", "MI", "IMI"], build_measurements(), {"IMI": probability})
    result = interpret_features(replace(features, infarct_stage=stage))
    assert (result.format_texts()[1], result.urgency) == (text, urgency)


def test_acute_stage_beside_hypertrophy_is_not_immediate_without_an_st_alarm():
    features = build_features(["SR", "MI", "IMI", "LVH"], build_measurements())
    assert interpret_features(replace(features, infarct_stage="acute")).urgency == SOON


@pytest.mark.parametrize("code", ["PAC", "PVC"])
@pytest.mark.parametrize("is_isolated", [True, False])
def test_only_a_single_premature_beat_is_a_normal_variant(code, is_isolated):
    features = build_features(["NORM", "SR", code], build_measurements())
    result = interpret_features(replace(features, has_isolated_ectopy=is_isolated))
    assert (result.urgency == NO_FINDING) == is_isolated


def test_adjacent_territories_are_merged():
    depressed_mv = dict.fromkeys(["II", "aVF", "V4", "V5", "V6"], -0.08)
    text = format_interpretation("SR ISCA", build_measurements(**depressed_mv))
    assert "consider anterolateral and inferior ischaemia" in text


def test_low_voltage_is_measured():
    measurements = replace_leads(build_measurements(), " ".join(LIMB_LEADS), r_mv=0.25)
    assert "Low QRS voltage in the limb leads" in format_interpretation("NORM SR", measurements)
    assert "voltage" not in format_interpretation("NORM SR LVOLT VCLVH")


def test_incomplete_ecg_is_never_called_normal():
    features = replace(build_features(["NORM", "SR"], build_measurements()), is_complete=False)
    assert interpret_features(features).format_texts()[-1].startswith("Limited ECG")


def draw_case(rng):
    """Draw arbitrary labels and measurements, each of which is normal half the time or more."""

    def draw_value(normal, low, high):
        return rng.choice(
            [normal, normal, normal, None, rng.randint(low, high), rng.randint(low, high)]
        )

    max_mv = rng.choice([0.24, 2.5, 2.5])

    def draw_lead():
        st_mv = rng.gauss(0, 0.12)
        return LeadLevels(
            st_mv=st_mv,
            st_60_mv=st_mv + rng.gauss(0, 0.03),
            q_ms=rng.choice([0, 0, 40]),
            q_mv=rng.choice([0, 0.2]),
            r_mv=rng.uniform(0, max_mv),
            s_mv=rng.uniform(0, max_mv),
            t_mv=rng.gauss(0.1, 0.4),
        )

    leads = rng.choice([TWELVE_LEADS] * 4 + [LIMB_LEADS])
    is_normal = rng.random() < 0.6
    qrs_ms = draw_value(90, 70, 190)
    measurements = Measurements(
        heart_rate_bpm=draw_value(70, 25, 200) or 70,
        pr_ms=qrs_ms and draw_value(160, 80, 320),
        qrs_ms=qrs_ms,
        qtc_ms=qrs_ms and draw_value(410, 300, 600),
        axis_deg=qrs_ms and draw_value(40, -179, 180),
        p_axis_deg=qrs_ms and draw_value(50, -179, 180),
        t_axis_deg=qrs_ms and draw_value(40, -179, 180),
        leads=qrs_ms and {name: NORMAL_LEAD if is_normal else draw_lead() for name in leads},
    )
    codes = {
        *rng.sample(FINDING_CODES, rng.choice([0, 1, 3, 12])),
        *rng.choice([(), ("NORM", "SR")]),
    }
    if "AFIB" in codes:
        codes.discard("AFLT")
    probabilities = {code: rng.uniform(0.3, 1) for code in sorted(codes)}
    features = build_features(codes, measurements, probabilities)
    return features, interpret_features(features)


@pytest.fixture(scope="module")
def cases():
    rng = random.Random(0)
    return [draw_case(rng) for _ in range(3000)]


def iter_matching_cases(cases, pattern):
    """Yield (measurements, text) wherever the text matches; it must do so at least once."""
    texts = [
        (features.measurements, "\n".join(result.format_texts())) for features, result in cases
    ]
    matching = [case for case in texts if re.search(pattern, case[1], re.MULTILINE)]
    assert matching
    yield from matching


@pytest.mark.parametrize(
    ("pattern", "field", "low", "high"),
    [
        (r"^Normal ECG", "pr_ms", 120, 200),
        (r"^Normal ECG", "heart_rate_bpm", 60, 100),
        (r"[Nn]ormal ECG(?<!bnormal ECG)", "qrs_ms", 0, 119),
        (r"[Nn]ormal ECG(?<!bnormal ECG)", "qtc_ms", 341, 459),
        (r"^Normal ECG", "axis_deg", -30, 90),
        (r"[Bb]radycardia|slow ventricular", "heart_rate_bpm", 0, 59),
        (r"[Tt]achycardia|rapid", "heart_rate_bpm", 101, 300),
        (r"^Sinus rhythm", "heart_rate_bpm", 60, 100),
        (r"first-degree", "pr_ms", 201, 999),
        (r"short PR", "pr_ms", 0, 119),
        (r"^Incomplete", "qrs_ms", 90, 119),
        (r"^(Left|Right) bundle|^Wide-complex", "qrs_ms", 120, 999),
        (r"^Left axis", "axis_deg", -90, -31),
        (r"^Left anterior fasc", "axis_deg", -90, -45),
        (r"^Right(ward)? axis|^Left posterior", "axis_deg", 90, 180),
        (r"rolonged QT interval \(", "qtc_ms", 460, 999),
    ],
)
def test_statement_agrees_with_its_measurement(cases, pattern, field, low, high):
    for measurements, text in iter_matching_cases(cases, pattern):
        value = getattr(measurements, field)
        assert value is None or low <= value <= high, text


@pytest.mark.parametrize(
    ("pattern", "excluded_pattern"),
    [
        (r"^Incomplete", r"^(Left|Right) bundle"),
        (r"^(Left|Incomplete left) bundle", r"[Rr]ight bundle|fascicular|conduction delay"),
        (r"^Left anterior fasc", r"^Left posterior|axis deviation"),
        (r"^Atrial f", r"[Ss]inus|AV block|PR interval|atrial (enl|compl)"),
        (r"^Ventricular pre-ex", r"hypertrophy"),
        (r"^Ventricular-paced|^Left bundle", r"infarct(?! \(modified Sg)|hypertrophy|ischaemia"),
        (
            r"^Ventricular-paced|^Ventricular pre-ex",
            r"bundle-branch|fascicular|axis dev|first-degree",
        ),
        (r"^Low QRS voltage", r"^Left ventricular hyp|^Voltage criteria"),
        (r"STEMI", r"early repolarisation|^Non-specific (ST|T)|probably old"),
        (
            r"^(Otherwise n|N)ormal ECG",
            r"(?<!Incomplete right bundle-branch )block"
            r"|infarct|ischaemia|hypertrophy|deviation|QT|ST ",
        ),
    ],
)
def test_statements_do_not_contradict_each_other(cases, pattern, excluded_pattern):
    for _, text in iter_matching_cases(cases, pattern):
        assert not re.search(excluded_pattern, text, re.MULTILINE), text


def test_one_rhythm_comes_first_and_the_sections_follow_in_order(cases):
    for _, result in cases:
        rhythm, *texts, summary = result.format_texts()
        assert re.match(RHYTHM_PATTERN, rhythm)
        assert not any(re.match(RHYTHM_PATTERN, text) for text in texts)
        assert summary.endswith(" ECG")
        assert len(set(texts)) == len(texts)
        sections = [
            index
            for text in texts
            if "secondary to" not in text
            for index, pattern in enumerate(SECTION_PATTERNS)
            if re.search(pattern, text)
        ]
        assert sections == sorted(sections), texts


def test_urgency_covers_every_urgent_code_and_pattern(cases):
    for features, result in cases:
        urgencies = [
            LABELS[code].urgency for code in features.codes if LABELS[code].urgency >= SOON
        ]
        urgencies += [pattern.urgency for pattern in features.st_criteria.patterns]
        assert result.urgency >= max(urgencies, default=NO_FINDING), result
        is_normal = result.format_texts()[-1] in ("Normal ECG", "Otherwise normal ECG")
        assert is_normal or result.urgency > NO_FINDING, result
        assert result.urgency < IMMEDIATE or result.format_texts()[-1] == "Abnormal ECG"
