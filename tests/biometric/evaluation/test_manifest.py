import numpy as np
import pytest

from ecgid.biometric.evaluation.manifest import evaluate_manifest
from ecgid.shared.errors import UnreadableError, UnusableError
from tests.biometric.helpers import ADA, BO, FLAT, NON_MATED, simulate_strip


@pytest.fixture
def write_manifest(tmp_path, save_csv):
    for person, subject in (("ada", ADA), ("bo", BO), ("cy", NON_MATED)):
        for day in range(3):
            save_csv(simulate_strip(subject, day), f"{person}{day}.csv")
    save_csv(FLAT, "flat.csv")

    def write_rows(*rows, header="person,file"):
        (tmp_path / "manifest.csv").write_text("\n".join([header, *rows]))
        return tmp_path / "manifest.csv"

    return write_rows


def test_an_unusable_probe_is_a_false_non_match_and_an_unreadable_one_no_trial(write_manifest):
    rows = [f"{person},{person}{day}.csv" for person in ("ada", "bo", "cy") for day in (0, 1)]
    result = evaluate_manifest(write_manifest(*rows, "ada,flat.csv", "bo,missing.csv"))
    assert (result.people, result.genuine_trials, result.impostor_trials) == (3, 4, 6)
    assert result.eer == 0.25
    assert [excluded.kind for excluded in result.left_out] == ["unusable", "unreadable"]
    point = result.to_frame().set_index("far").loc[0.01]
    assert (point.fmr, point.fnmr, point.fnmr_at_far) == (0, 0.25, None)


def test_the_first_session_is_the_enrollment(write_manifest):
    rows = ["ada,ada0.csv,a", "ada,ada2.csv,b", "ada,ada1.csv,a", "bo,bo0.csv,b", "bo,bo1.csv,a"]
    result = evaluate_manifest(write_manifest(*rows, header="person,file,session"))
    assert (result.genuine_trials, result.impostor_trials, result.eer) == (2, 2, 0)


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        (["ada,ada0.csv", "ada,ada1.csv"], UnusableError, "no trials"),
        (["ada,ada0.csv", "bo,bo0.csv"], UnusableError, "no trials"),
        (["ada,flat.csv"], UnusableError, "no trials"),
        (["ada,ada0.csv", "ada,./ada0.csv"], UnreadableError, "twice"),
        (["ada,ada0.csv", "ADA,ada1.csv"], UnreadableError, "'ada' and 'ADA'"),
        (["ada,missing.csv"], UnreadableError, "missing.csv"),
    ],
)
def test_a_manifest_without_valid_trials_is_refused(write_manifest, rows, error, message):
    with pytest.raises(error, match=message):
        evaluate_manifest(write_manifest(*rows))


def test_the_command_writes_a_det_plot(ecgid, write_manifest, tmp_path):
    manifest = write_manifest("ada,ada0.csv", "ada,ada1.csv", "bo,bo0.csv")
    command = ["evaluate", "identity", "--manifest", manifest, "--plot", tmp_path / "det.svg"]
    run = ecgid(*command, "--json")
    assert (run.status, run.lines[0]["eer"]) == (0, 0)
    assert np.isin([0.001, 0.01], [row["far"] for row in run.lines[0]["operating_points"]]).all()
    assert "FNMR" in (tmp_path / "det.svg").read_text()
    assert "--overwrite" in ecgid(*command).err
    assert ecgid("evaluate", "beats", "--manifest", manifest).status == 2
