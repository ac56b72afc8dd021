import numpy as np
import pytest

from ecgid.medical.training.diagnosis.targets import build_label_matrix
from ecgid.medical.twelve_lead import diagnose
from ecgid.medical.twelve_lead.labels import SUPERCLASSES, TARGET_INDEX_BY_CODE
from ecgid.shared.analysis import analyse
from ecgid.shared.datasets import ludb, ptbxl
from ecgid.shared.errors import UnusableError
from ecgid.shared.evaluation.metrics import compute_auroc
from ecgid.shared.readers import read_recording
from ecgid.shared.recording import Recording
from ecgid.shared.signal.leads import LIMB_LEADS, LIMB_WEIGHTS, TWELVE_LEADS

RATE_HZ = 500
INFERIOR_WEIGHTS = np.array([*LIMB_WEIGHTS @ [-0.4, 1], 0, 0, 0, 0, 0, 0])
ANTERIOR_WEIGHTS = np.array([0, 0, 0, 0, 0, 0, 0.6, 1, 1, 0.6, 0, 0])


@pytest.fixture(scope="module")
def normal_samples(data):
    return read_recording(data / "formats/dicom/anonymous_ecg.dcm").resampled(RATE_HZ)


def diagnose_samples(samples, leads=TWELVE_LEADS, units="mV", rate_hz=RATE_HZ):
    return diagnose(Recording.from_samples(samples, rate_hz, leads, units=units))


def get_codes(diagnosis):
    return {finding.code for finding in diagnosis.findings}


def add_st_elevation(samples, elevation_mv):
    recording = Recording.from_samples(samples, RATE_HZ, TWELVE_LEADS, units="mV")
    offsets_s = np.arange(samples.shape[1]) / RATE_HZ - analyse(recording).beat_times_s[:, None]
    envelope = np.interp(offsets_s, [0.015, 0.04, 0.24, 0.36], [0, 1, 1, 0]).sum(0)
    return samples + np.outer(elevation_mv, envelope)


def test_auroc_on_a_quarter_of_the_held_out_fold(data):
    records = ptbxl.list_annotated_subset(test=True)[::4]
    diagnoses = [diagnose(record.header) for record in records]
    label_matrix = build_label_matrix(records)
    aurocs = {}
    for code in (*SUPERCLASSES, "AMI", "IMI", "AFIB"):
        labels = label_matrix[:, TARGET_INDEX_BY_CODE[code]]
        scores = np.array([diagnosis.probabilities[code] for diagnosis in diagnoses])
        aurocs[code] = compute_auroc(labels[np.isfinite(labels)], scores[np.isfinite(labels)])
    assert np.mean([aurocs[code] for code in SUPERCLASSES]) > 0.91
    assert min(aurocs[code] for code in ("MI", "AMI", "IMI", "AFIB")) > 0.9


def test_result_is_independent_of_format_and_sampling_rate(data):
    aecg = read_recording(data / "formats/hl7_aecg/Example_aECG.xml")
    expected = diagnose(aecg)
    assert {"MI", "AMI"} <= get_codes(expected)
    for source in (
        data / "formats/scp_ecg/example.scp",
        Recording.from_samples(aecg.resampled(100), 100, aecg.leads, units="mV"),
    ):
        diagnosis = diagnose(source, aecg.patient)  # age and sex are inputs of the network
        assert get_codes(diagnosis) == get_codes(expected)
        assert diagnosis.probabilities == pytest.approx(expected.probabilities, abs=0.03)


def test_measurements_match_those_of_the_electrocardiograph(data):
    diagnosis = diagnose(data / "formats/ge_muse/example1.xml")
    measured = diagnosis.measurements
    intervals_ms = (measured.pr_ms, measured.qrs_ms, measured.qt_ms, measured.qtc_ms)
    assert intervals_ms == pytest.approx((138, 96, 452, 419), abs=15)
    assert (measured.heart_rate_bpm, measured.axis_deg) == pytest.approx((48, 20), abs=3)
    assert [alert.text for alert in diagnosis.alerts] == ["Rule: bradycardia at 48 bpm"]


@pytest.mark.parametrize(
    ("weights", "territory", "code", "lead"),
    [(INFERIOR_WEIGHTS, "inferior", "IMI", "II"), (ANTERIOR_WEIGHTS, "anterior", "AMI", "V2")],
)
def test_added_elevation_is_measured_and_localised(normal_samples, weights, territory, code, lead):
    normal = diagnose_samples(normal_samples)
    elevated = diagnose_samples(add_st_elevation(normal_samples, 0.4 * weights))
    assert (normal.urgency, elevated.urgency) == ("no finding", "immediate")
    assert [pattern.territory for pattern in elevated.st_criteria.patterns] == [territory]
    assert code in get_codes(elevated)
    change_mv = elevated.measurements.leads[lead].st_mv - normal.measurements.leads[lead].st_mv
    assert change_mv == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize(
    ("names", "territory"),
    [(("V7", "v8", "Lead V9"), "posterior"), (("V3R", "V4r", "RV5"), "right ventricular")],
)
def test_elevation_in_additional_leads(normal_samples, names, territory):
    elevated = add_st_elevation(normal_samples, np.full(12, 0.1))[[11, 11, 11]]
    for additional, urgency in ((elevated, "immediate"), (normal_samples[[11] * 3], "no finding")):
        diagnosis = diagnose_samples(np.vstack([normal_samples, additional]), TWELVE_LEADS + names)
        assert diagnosis.urgency == urgency
        assert (territory in " ".join(diagnosis.interpretation)) == (urgency == "immediate")


def test_noise_in_additional_leads_is_excluded(normal_samples):
    noise = np.random.default_rng(0).normal(0, 0.5, (2, normal_samples.shape[1]))
    diagnosis = diagnose_samples(np.vstack([normal_samples, noise]), (*TWELVE_LEADS, "V7", "V8"))
    assert (diagnosis.leads, "V7, V8" in diagnosis.warnings[0]) == (TWELVE_LEADS, True)


def test_concordant_elevation_in_left_bundle_branch_block_is_immediate(data):
    samples = read_recording(data / "ludb/24.hea").resampled(RATE_HZ)
    weights = np.array([*LIMB_WEIGHTS @ [1, 0], 0, 0, 0, 0, 1, 1])
    diagnosis = diagnose_samples(add_st_elevation(samples, 0.4 * weights))
    assert diagnosis.urgency == "immediate"


def test_elevation_at_the_end_of_a_long_recording_is_detected(normal_samples):
    elevated = add_st_elevation(normal_samples, 0.3 * INFERIOR_WEIGHTS)
    diagnosis = diagnose_samples(np.hstack([*[normal_samples] * 7, elevated, elevated]))
    assert diagnosis.st_criteria.elevation_met
    assert diagnosis.measured_s[0] >= 70
    assert "NORM" not in get_codes(diagnosis)


def test_sparse_sampling_locates_elevation_to_the_window(normal_samples):
    elevated = add_st_elevation(normal_samples, 0.3 * INFERIOR_WEIGHTS)
    samples = np.hstack([*[normal_samples] * 41, *[elevated] * 5, *[normal_samples] * 44])
    diagnosis = diagnose_samples(samples[:3, ::5], TWELVE_LEADS[:3], rate_hz=RATE_HZ / 5)
    assert diagnosis.urgency == "immediate"
    assert 410 <= diagnosis.measured_s[0] < 460


@pytest.mark.parametrize(
    ("leads", "territories", "codes"),
    [
        (TWELVE_LEADS, set(), set()),
        (LIMB_LEADS, {"anterior", "posterior"}, {"AMI"}),
        (("I",), {"anterior", "inferior", "lateral", "posterior"}, {"AMI", "IMI"}),
    ],
)
def test_reduced_lead_sets_list_uncovered_territories(normal_samples, leads, territories, codes):
    diagnosis = diagnose_samples(normal_samples[: len(leads)], leads)
    assert set(diagnosis.unseen_territories) == territories
    infarct_codes = ("MI", "AMI", "IMI")
    not_assessed = {code for code in infarct_codes if diagnosis.probabilities[code] is None}
    assert not_assessed == codes


def test_unnamed_lead_is_assessed_for_rhythm_only(normal_samples):
    diagnosis = diagnose_samples(-normal_samples[7], ["ECG"])
    assert (get_codes(diagnosis), diagnosis.probabilities["MI"]) == ({"SR"}, None)


@pytest.mark.parametrize(("gain", "units"), [(200, None), (1000, "mV")])
def test_unknown_or_implausible_unit_disables_voltage_criteria(normal_samples, gain, units):
    diagnosis = diagnose_samples(gain * normal_samples, units=units)
    assert diagnosis.st_criteria.stood_down == "the unit is unknown"
    assert (diagnosis.probabilities["HYP"], diagnosis.measurements.leads) == (None, None)
    assert "`units`" in diagnosis.warnings[0]


def test_arm_lead_reversal_is_corrected(normal_samples):
    lead_i, lead_ii = normal_samples[:2]
    limb_samples = LIMB_WEIGHTS @ [-lead_i, lead_ii - lead_i]
    expected = diagnose_samples(normal_samples)
    diagnosis = diagnose_samples(np.vstack([limb_samples, normal_samples[6:]]))
    assert (expected.arms_swapped, diagnosis.arms_swapped) == (False, True)
    assert diagnosis.probabilities == pytest.approx(expected.probabilities, abs=0.03)


@pytest.mark.parametrize("lead", ["I", "V2"])
@pytest.mark.parametrize("fill_value", [0, np.nan, np.random.default_rng(0).normal(0, 0.05, 5000)])
def test_dead_lead_is_reported_and_not_mistaken_for_infarction(normal_samples, lead, fill_value):
    samples = normal_samples.copy()
    samples[TWELVE_LEADS.index(lead)] = fill_value
    diagnosis = diagnose_samples(samples)
    assert (diagnosis.dead_leads, get_codes(diagnosis)) == ((lead,), {"NORM", "SR"})


@pytest.mark.parametrize("fill_value", [0, np.nan])
def test_sequentially_acquired_leads_keep_their_amplitudes(normal_samples, fill_value):
    is_recorded = np.arange(5000) // 1250 == np.arange(12)[:, None] // 3
    is_recorded[1] = True
    diagnosis = diagnose_samples(np.where(is_recorded, normal_samples, fill_value))
    expected = diagnose_samples(normal_samples)
    assert (diagnosis.dead_leads, get_codes(diagnosis)) == ((), get_codes(expected))
    r_mv, expected_r_mv = (
        [lead.r_mv for lead in result.measurements.leads.values()]
        for result in (diagnosis, expected)
    )
    assert r_mv == pytest.approx(expected_r_mv, abs=0.15)


def test_af_has_no_pr_interval(data):
    diagnosis = diagnose(data / "ludb/112.hea")
    assert "AFIB" in get_codes(diagnosis)
    assert diagnosis.probabilities["AFLT"] < diagnosis.probabilities["AFIB"]
    assert diagnosis.measurements.pr_ms is None


def test_st_criteria_are_not_applied_in_pacing(data):
    header = next(path for path in ludb.list_headers(test=False) if "UNIpolar" in path.read_text())
    assert "pacing" in diagnose(header).st_criteria.stood_down


@pytest.mark.parametrize(
    ("weights", "expected"), [(np.eye(12)[6], True), (np.ones(12), False), (np.zeros(12), False)]
)
def test_fibrillatory_waves_in_v1_reveal_af_during_pacing(data, weights, expected):
    samples = read_recording(data / "ludb/8.hea").resampled(RATE_HZ)  # paced, with a flat baseline
    times_s = np.arange(samples.shape[1]) / RATE_HZ
    waves_mv = 0.05 * np.sin(2 * np.pi * 6 * times_s + 3 * np.sin(2 * times_s))
    diagnosis = diagnose_samples(samples + np.outer(weights, waves_mv))
    assert any(alert.code == "fibrillatory_waves" for alert in diagnosis.alerts) == expected
    assert diagnosis.interpretation[0].startswith("Atrial fibrillation") == expected


@pytest.mark.parametrize("record_name", ["24", "44", "51", "83"])
def test_st_criteria_are_not_applied_in_left_bundle_branch_block(data, record_name):
    diagnosis = diagnose(data / f"ludb/{record_name}.hea")
    assert "left bundle" in diagnosis.st_criteria.stood_down
    assert diagnosis.urgency == "soon"


def test_vf_is_immediate_and_not_rejected_as_noise(data, use_held_out_fold):
    with use_held_out_fold("vf", "422"):
        diagnosis = diagnose(read_recording(data / "vfdb/422.hea").crop(1600, 1610))
    assert (diagnosis.urgency, diagnosis.alerts[0].code) == ("immediate", "vf")
    assert diagnosis.to_frame()["probability"].isna().all()


@pytest.mark.parametrize(("noise_mv", "cause"), [(0, "flat"), (0.3, "noise")])
def test_recording_without_beats_is_rejected(noise_mv, cause):
    with pytest.raises(UnusableError, match=cause):
        diagnose_samples(noise_mv * np.random.default_rng(0).normal(size=(12, 5000)))
