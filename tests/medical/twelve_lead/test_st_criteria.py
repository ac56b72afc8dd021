import pytest

from ecgid.medical.twelve_lead.additional_leads import ADDITIONAL_LEADS
from ecgid.medical.twelve_lead.measurements import Measurements
from ecgid.medical.twelve_lead.st_criteria import apply_st_criteria
from ecgid.medical.urgency import IMMEDIATE, NO_FINDING, ROUTINE, SOON
from ecgid.shared.errors import EcgidError
from ecgid.shared.patient import Patient
from ecgid.shared.signal.leads import TWELVE_LEADS
from tests.medical.twelve_lead.builders import build_measurements, replace_leads

DEEP_S_WAVE = {"r_mv": 0.2, "s_mv": 2.5}


def find_patterns(finding_codes=(), **measurements):
    return apply_st_criteria(build_measurements(**measurements), Patient(), finding_codes).patterns


@pytest.mark.parametrize(
    ("patient", "limit_mv"),
    [
        (Patient(30, "male"), 0.25),
        (Patient(40, "male"), 0.2),
        (Patient(30, "female"), 0.15),
        (Patient(80, "female"), 0.15),
        (Patient(), 0.2),
    ],
)
def test_v2_v3_limit_depends_on_age_and_sex(patient, limit_mv):
    for st_mv, expected in ((limit_mv, True), (limit_mv - 0.01, False)):
        criteria = apply_st_criteria(build_measurements(V2=st_mv, V3=st_mv), patient)
        assert criteria.elevation_met is expected


def test_elevation_above_only_the_female_limit_notes_the_missing_sex():
    (caution,) = apply_st_criteria(build_measurements(V2=0.17, V3=0.17), Patient()).cautions
    assert "sex is not recorded" in caution


@pytest.mark.parametrize("st_mv", [{"V4": 0.5}, {"V1": 0.3, "V4": 0.3}, {"I": 0.3, "III": 0.3}])
def test_elevation_requires_contiguous_leads(st_mv):
    assert find_patterns(**st_mv) == ()


@pytest.mark.parametrize(
    ("st_mv", "territory", "culprit", "reciprocal_leads"),
    [
        ({"II": 0.15, "III": 0.3, "aVL": -0.2}, "inferior", "right coronary", ["aVL"]),
        ({"II": 0.3, "III": 0.15}, "inferior", "left circumflex", []),
        ({"V3": 0.3, "V4": 0.2}, "anterior", "left anterior descending", []),
        ({"V1": 0.2, "V2": 0.3, "III": -0.1}, "anterior", "proximal left anterior", ["III"]),
        ({"I": 0.1, "aVL": 0.15}, "lateral", "left circumflex or a diagonal", []),
    ],
)
def test_territory_culprit_and_reciprocal_depression(st_mv, territory, culprit, reciprocal_leads):
    (pattern,) = find_patterns(**st_mv)
    assert (pattern.territory, pattern.stage) == (territory, "acute")
    assert list(pattern.reciprocal_mv) == reciprocal_leads
    assert pattern.culprit.startswith(culprit)


@pytest.mark.parametrize(
    ("st_mv", "expected"), [({}, "old"), ({"II": 0.2, "aVF": 0.2}, "evolving")]
)
def test_q_waves_determine_the_stage(st_mv, expected):
    (pattern,) = find_patterns(q_leads=["II", "aVF"], **st_mv)
    assert pattern.stage == expected


def test_elevation_in_every_territory_has_no_culprit():
    patterns = find_patterns(**dict.fromkeys(["II", "aVF", "V4", "V5", "V6"], 0.2))
    assert [pattern.culprit for pattern in patterns] == [None] * 3


def test_depression_territory():
    def list_territories(**arguments):
        return [pattern.territory for pattern in find_patterns(**arguments)]

    septal_mv = {"V1": -0.1, "V2": -0.2, "V3": -0.15}
    assert list_territories(**septal_mv) == ["posterior"]
    assert list_territories(**septal_mv, finding_codes=["CRBBB"]) == ["anterior"]
    assert list_territories(**septal_mv, rise_mv=0.08) == []
    diffuse_mv = dict.fromkeys(["I", "II", "aVF", "V4", "V5", "V6"], -0.15)
    assert list_territories(**diffuse_mv, aVR=0.15) == ["widespread"]


@pytest.mark.parametrize(
    ("measurements", "finding_codes", "reason"),
    [
        (build_measurements(qrs_ms=150), ["CLBBB"], "left bundle-branch block"),
        (build_measurements(qrs_ms=150), ["PACE"], "pacing"),
        (Measurements(heart_rate_bpm=70, qrs_ms=90), [], "unit"),
        (build_measurements(leads=["I"], I=0.4), [], "contiguous"),
    ],
)
def test_inapplicable_criteria_state_the_reason(measurements, finding_codes, reason):
    criteria = apply_st_criteria(measurements, Patient(), finding_codes)
    assert reason in criteria.stood_down
    assert (criteria.elevation_met, criteria.patterns) == (None, ())


def test_lbbb_finding_with_a_narrow_qrs_does_not_suppress_elevation():
    assert apply_st_criteria(build_measurements(V2=0.4, V3=0.4), Patient(), ["CLBBB"]).elevation_met


@pytest.mark.parametrize(("age_years", "sex"), [(-1, None), (float("nan"), None), (50, "m")])
def test_invalid_patient_is_rejected(age_years, sex):
    with pytest.raises(EcgidError, match="must"):
        Patient(age_years, sex)


@pytest.mark.parametrize(
    ("leads", "territory", "patient", "limit_mv"),
    [
        (("V7", "V8"), "posterior", Patient(), 0.05),
        (("V8", "V9"), "posterior", Patient(39, "male"), 0.1),
        (("V8", "V9"), "posterior", Patient(39, "female"), 0.05),
        (("V3R", "V4R"), "right ventricular", Patient(35, "male"), 0.05),
        (("V3R", "V4R"), "right ventricular", Patient(29, "male"), 0.1),
    ],
)
def test_limits_in_additional_leads(leads, territory, patient, limit_mv):
    for st_mv, expected in ((limit_mv, [(territory, IMMEDIATE, False)]), (limit_mv - 0.01, [])):
        levels = dict.fromkeys(leads, st_mv)
        measurements = build_measurements(leads=TWELVE_LEADS + ADDITIONAL_LEADS, **levels)
        patterns = apply_st_criteria(measurements, patient).patterns
        assert [
            (item.territory, item.urgency, item.is_contradicted) for item in patterns
        ] == expected


@pytest.mark.parametrize("code", ["CLBBB", "PACE"])
@pytest.mark.parametrize(
    ("st_mv", "expected"),
    [
        ({"V2": 0.4, "V3": 0.4, "V6": -0.2}, []),
        ({"V6": 0.1}, ["concordant_elevation"]),
        ({"V2": -0.1}, ["concordant_depression"]),
        ({"V2": 0.7, "V3": 0.7}, ["discordant_elevation"]),
    ],
)
def test_sgarbossa_criteria(code, st_mv, expected):
    measurements = replace_leads(build_measurements(qrs_ms=150, **st_mv), "V1 V2 V3", **DEEP_S_WAVE)
    criteria = apply_st_criteria(measurements, Patient(), [code])
    assert [pattern.sign for pattern in criteria.patterns] == expected
    assert criteria.sgarbossa_met == bool(expected)
    assert all(pattern.urgency == IMMEDIATE for pattern in criteria.patterns)


@pytest.mark.parametrize(
    ("st_mv", "codes", "urgency"),
    [(0.25, ["LVH"], SOON), (0.25, ["LVH", "MI"], IMMEDIATE), (0.7, ["LVH"], IMMEDIATE)],
)
def test_hypertrophy_explains_only_proportionate_elevation(st_mv, codes, urgency):
    measurements = replace_leads(build_measurements(V1=st_mv, V2=st_mv), "V1 V2", **DEEP_S_WAVE)
    (pattern,) = apply_st_criteria(measurements, Patient(), codes, 0.9 * ("MI" in codes)).patterns
    assert (pattern.urgency, pattern.cause) == (urgency, "hypertrophy" if urgency == SOON else None)


@pytest.mark.parametrize(("codes", "cause"), [([], None), (["LVH"], "hypertrophy")])
def test_lateral_strain_pattern(codes, cause):
    measurements = replace_leads(build_measurements(V5=-0.1, V6=-0.1), "V5 V6", r_mv=2, t_mv=-0.3)
    patterns = apply_st_criteria(measurements, Patient(), codes).patterns
    assert [(item.sign, item.cause) for item in patterns] == [
        ("depression", cause),
        ("t_inversion", cause),
    ]
    assert max(pattern.urgency for pattern in patterns) == (ROUTINE if cause else SOON)


def test_t_inversion_requires_a_dominant_r_wave():
    inverted = replace_leads(build_measurements(), "V1 V2", t_mv=-0.2)
    assert [item.sign for item in apply_st_criteria(inverted, Patient()).patterns] == [
        "t_inversion"
    ]
    assert not apply_st_criteria(replace_leads(inverted, "V1 V2", s_mv=1.2), Patient()).patterns


@pytest.mark.parametrize(
    ("st_mv", "codes", "urgency"),
    [({}, [], NO_FINDING), ({}, ["MI"], IMMEDIATE), ({"III": -0.06}, [], IMMEDIATE)],
)
def test_early_repolarisation_needs_every_benign_feature(st_mv, codes, urgency):
    measurements = replace_leads(build_measurements(V4=0.15, V5=0.12, **st_mv), "V4 V5", t_mv=0.8)
    (pattern,) = apply_st_criteria(measurements, Patient(), codes).patterns
    assert pattern.urgency == urgency


@pytest.mark.parametrize(("v1_t_mv", "urgency"), [(0.2, NO_FINDING), (-0.2, IMMEDIATE)])
def test_early_repolarisation_allows_a_small_upright_t_wave_in_v1(v1_t_mv, urgency):
    measurements = build_measurements(V1=0.12, V2=0.25)
    measurements = replace_leads(measurements, "V1 V2", t_mv=0.9, r_mv=0.2, s_mv=1.2)
    criteria = apply_st_criteria(replace_leads(measurements, "V1", t_mv=v1_t_mv), Patient())
    assert [pattern.urgency for pattern in criteria.patterns] == [urgency]


@pytest.mark.parametrize("codes", [[], ["MI"]])
def test_contradicted_alarm_says_so_and_stays_immediate(codes):
    (pattern,) = find_patterns(codes, II=0.3, III=0.3)
    assert pattern.urgency == IMMEDIATE
    assert ("not supported by the neural network" in str(pattern)) == (not codes)
