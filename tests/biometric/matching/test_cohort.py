import numpy as np
import pytest

from ecgid.biometric import Registry
from ecgid.biometric.features.samples import BiometricSample
from ecgid.biometric.matching import calibration
from ecgid.biometric.matching.calibration import get_threshold
from ecgid.biometric.matching.cohort import MAX_COHORT_SIZE, MIN_COHORT_SIZE
from ecgid.biometric.storage.repository import RegistryTransaction
from tests.biometric.helpers import ADA, simulate_strip


@pytest.fixture(scope="module")
def probe():
    return BiometricSample(simulate_strip(ADA, 1)).embedding


def add_people(registry, count, similarity, seed=0):
    """Add distinct templates whose score against ada's is `similarity`."""
    template = registry.get_template("ada")
    noise = np.random.default_rng(seed).normal(size=(count, len(template)))
    noise -= np.outer(noise @ template, template)
    noise /= np.linalg.norm(noise, axis=1, keepdims=True)
    vectors = similarity * template + (1 - similarity**2) ** 0.5 * noise
    registry.add_templates({f"{seed}-{index}": vector for index, vector in enumerate(vectors)})


def get_thresholds(registry, probe):
    candidates = registry.rank_embedding(probe, 1000).candidates
    return {candidate.person: candidate.threshold for candidate in candidates}


def test_the_threshold_is_fixed_until_there_are_enough_people(registry, probe):
    add_people(registry, MIN_COHORT_SIZE - 1, 0.25)
    assert set(get_thresholds(registry, probe).values()) == {get_threshold()}
    add_people(registry, 1, 0.25, seed=1)
    assert get_thresholds(registry, probe)["ada"] < get_threshold()


def test_similar_people_raise_the_threshold_above_the_fixed_one(registry, probe):
    add_people(registry, MIN_COHORT_SIZE, 0.6)
    assert get_thresholds(registry, probe)["ada"] > get_threshold()


def test_a_candidate_has_the_score_and_threshold_of_verify(registry):
    add_people(registry, 50, 0.35)
    search = registry.identify(simulate_strip(ADA, 1))
    login = registry.verify("ada", simulate_strip(ADA, 1))
    assert (search.candidates[0].score, search.candidates[0].threshold) == (
        login.score,
        login.threshold,
    )
    assert get_threshold() != login.threshold < search.threshold


@pytest.mark.parametrize("similarity", [-0.5, 0.0, 0.2, 0.99])
def test_later_enrollments_lower_no_threshold(registry, probe, similarity):
    add_people(registry, MIN_COHORT_SIZE + 5, 0.55)
    before = get_thresholds(registry, probe)
    add_people(registry, 200, similarity, seed=1)
    after = get_thresholds(registry, probe)
    assert all(after[person] >= threshold for person, threshold in before.items())


def test_a_close_runner_up_raises_the_search_threshold_for_any_top(registry, probe):
    add_people(registry, 20, 0.25)
    before = registry.rank_embedding(probe, 1).threshold
    add_people(registry, 1, 0.8, seed=1)
    after = registry.rank_embedding(probe, 1).threshold
    assert after == registry.rank_embedding(probe, 10).threshold > before + 0.05


def test_unrepresentative_people_leave_the_fixed_threshold(registry, probe):
    add_people(registry, 100, 0.05)
    assert get_thresholds(registry, probe)["ada"] == get_threshold()


def test_duplicates_count_as_one_person(registry, probe):
    add_people(registry, 5, 0.25)
    registry.add_templates({f"copy {index}": registry.get_template("0-0") for index in range(60)})
    assert set(get_thresholds(registry, probe).values()) == {get_threshold()}


def test_a_deletion_by_another_registry_leaves_no_trace(registry, store, probe):
    add_people(registry, MIN_COHORT_SIZE, 0.35)
    before = get_thresholds(registry, probe)
    add_people(registry, 1, 0.8, seed=1)
    registry.delete("0-0")
    add_people(registry, 1, 0.35)  # "0-0" again, so that "1-0" is within the first prefix
    assert get_thresholds(registry, probe)["ada"] > before["ada"]
    with Registry(store) as other:
        other.delete("1-0")
    assert get_thresholds(registry, probe) == before


def test_a_login_decrypts_a_bounded_number_of_templates(registry, monkeypatch):
    add_people(registry, 3 * MAX_COHORT_SIZE, 0.25)
    rows = []
    load_template = RegistryTransaction.load_template
    monkeypatch.setattr(
        RegistryTransaction,
        "load_template",
        lambda self, row: rows.append(row) or load_template(self, row),
    )
    for day in (1, 2):
        assert registry.verify("ada", simulate_strip(ADA, day))
    assert len(rows) == MAX_COHORT_SIZE + 2


def test_a_card_without_cohort_calibration_gives_the_fixed_threshold(monkeypatch):
    settings = dict(calibration._get_settings())
    del settings["cohort"]
    monkeypatch.setattr(calibration, "_get_settings", lambda: settings)
    assert get_threshold(0.01, 0.5) == get_threshold(0.01)
