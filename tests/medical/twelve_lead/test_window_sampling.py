import operator

import pytest

from ecgid.medical.twelve_lead.window_sampling import find_nearest_samples, sample_adaptively


@pytest.mark.parametrize("start", range(16))
def test_run_as_long_as_the_stride_is_reconstructed_exactly(start):
    expected = [start <= index < start + 5 for index in range(60)]
    samples = sample_adaptively(expected.__getitem__, operator.ne, range(60), stride=5)
    assert [samples[index] for index in find_nearest_samples(list(samples), range(60))] == expected
    assert len(samples) < 20


@pytest.mark.parametrize("indices", [[], [7], [7, 9]])
def test_first_and_last_index_are_always_sampled(indices):
    assert list(sample_adaptively(str, operator.ne, indices, stride=5)) == indices
