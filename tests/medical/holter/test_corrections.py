import numpy as np
import pytest

from ecgid.medical.evaluation.beat_classes import simulate_review
from ecgid.medical.holter import Correction, correct_holter, holter_report, read_corrections
from ecgid.shared.errors import UnreadableError
from ecgid.shared.report import render_html


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("time_s;label\n12,5;s\n", Correction("S", time_s=12.5)),
        ('time_s,label\n"1,312.46 s",V\n', Correction("V", time_s=1312.46)),
        ("group,label\ng1-0001,\ng2-0001,x\n", Correction("X", "g2-0001")),
    ],
)
def test_corrections_file_is_parsed(tmp_path, text, expected):
    path = tmp_path / "review.csv"
    path.write_text(text)
    assert read_corrections(path) == (expected,)


def test_thousands_separator_follows_from_the_other_times(tmp_path):
    (path := tmp_path / "review.csv").write_text('time_s,label\n"4,000",V\n12.5,V\n')
    assert [correction.time_s for correction in read_corrections(path)] == [4000, 12.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("group,label\ng1-0001,PVC\n", "label must be N, S, V"),
        ("time_s,label\n0:12,V\n", "in seconds"),
        ("label\nV\n", "either a group"),
    ],
)
def test_invalid_corrections_file_is_rejected(tmp_path, text, message):
    path = tmp_path / "review.csv"
    path.write_text(text)
    with pytest.raises(UnreadableError, match=message):
        read_corrections(path)


def test_corrections_update_counts_episodes_and_report(ectopic_record):
    holter = ectopic_record.holter
    corrections = [Correction("N", group.name) for group in holter.groups if group.label == "V"]
    corrected = correct_holter(holter, corrections)
    assert corrected.counts["N"] == holter.counts["N"] + holter.counts["V"]
    assert not {episode.kind for episode in corrected.episodes} & {"vt", "bigeminy", "trigeminy"}
    assert "corrected from V" in render_html(holter_report(corrected))
    assert correct_holter(corrected, []).episodes == holter.episodes


def test_beat_correction_overrides_the_removal_of_its_group(ectopic_record):
    holter = ectopic_record.holter
    group = holter.groups[0]
    corrections = [Correction("X", group.name), Correction("F", time_s=group.typical_s + 0.05)]
    beats = correct_holter(holter, corrections).beats
    assert len(beats.times_s) == len(holter.beats.times_s) - group.beats + 1
    assert beats.labels[beats.times_s == group.typical_s] == "F"


def test_unmatched_or_conflicting_corrections_are_rejected(ectopic_record):
    holter = ectopic_record.holter
    name = holter.groups[0].name
    for corrections, message in [
        ([Correction("N", "g1")], "no group"),
        ([Correction("N", time_s=9000.0)], "no beat"),
        ([Correction("N", name), Correction("S", name)], "two labels"),
    ]:
        with pytest.raises(UnreadableError, match=message):
            correct_holter(holter, corrections)


def test_simulated_review_does_not_lower_accuracy(ectopic_record):
    reference, holter = ectopic_record
    reviewed = simulate_review(reference, holter)
    assert len(reviewed.corrections) <= 5
    assert np.trace(reference.score_holter(reviewed)) >= np.trace(reference.score_holter(holter))
