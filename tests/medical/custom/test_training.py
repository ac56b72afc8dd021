import json
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from fastapi.testclient import TestClient

from ecgid.medical.custom import predict_custom
from ecgid.medical.training.custom.examples import assign_folds, read_examples
from ecgid.medical.training.custom.manifest import read_labelled_files
from ecgid.medical.training.custom.recipe import train_custom_head
from ecgid.medical.training.custom.validation import validate_outputs
from ecgid.server.app import create_app
from ecgid.server.auth.tokens import create_token
from ecgid.server.service import Service
from ecgid.shared.datasets import ptbxl
from ecgid.shared.errors import EcgidError, UnusableError
from ecgid.shared.models.card import ModelCard
from ecgid.shared.models.registry import TrainOptions
from ecgid.shared.readers import ReadOptions, read_recording

LABEL_BY_STATEMENT = {"NORM": "normal", "LAFB": "block"}


@pytest.fixture(scope="module")
def records(data):
    """Records that the diagnosis model never saw, by label."""
    subset = ptbxl.list_annotated_subset(test=True)
    return {
        label: [record for record in subset if statement in record.statements][:25]
        for statement, label in LABEL_BY_STATEMENT.items()
    }


def write_manifest(directory, labelled_records):
    rows = [
        f"{record.patient_id},{record.header.resolve()},{label},{record.age},{record.sex}\n"
        for record, label in labelled_records
    ]
    (path := directory / "labels.csv").write_text("patient,file,label,age,sex\n" + "".join(rows))
    return path


@pytest.fixture(scope="module")
def manifest(records, tmp_path_factory):
    rows = [(record, label) for label, group in records.items() for record in group[:-1]]
    return write_manifest(tmp_path_factory.mktemp("custom"), rows)


@pytest.fixture(scope="module")
def examples(manifest):
    return read_examples(read_labelled_files(manifest), ReadOptions(leads=("I",)), seed=0)


@pytest.fixture(scope="module")
def head_directory(manifest):
    directory = manifest.parent / "heads"
    options = TrainOptions(output_directory=directory, steps=8, labelled_manifest=manifest)
    train_custom_head("lafb", options)
    return directory


@pytest.fixture
def head_name(head_directory, monkeypatch):
    monkeypatch.setenv("ECGID_MODELS", str(head_directory))
    return "lafb"


def test_head_beats_its_baseline_and_classifies_new_records(head_directory, head_name, records):
    card = ModelCard.read(head_directory / "lafb.json")
    auroc = card.figures[0]
    assert auroc.value > max(0.95, auroc.baseline_value)
    assert auroc.baseline == "regression on age, sex, heart rate"
    for label, group in records.items():
        result = predict_custom(group[-1].header, head_name)
        assert result.label == label
        assert sum(result.probabilities.values()) == pytest.approx(1)
    assert list(result.to_frame()["name"]) == ["block", "normal"]
    assert result.plot().axes[0].has_data()


def test_command_predicts_without_torch(head_name, records):
    script = "import sys; sys.modules['torch'] = None; import ecgid.cli.__main__"
    arguments = ["medical", "predict", head_name, records["block"][-1].header, "--json"]
    output = subprocess.check_output([sys.executable, "-c", script, *arguments])
    assert json.loads(output)["label"] == "block"


def test_a_job_gives_the_result_of_the_command(ecgid, head_name, records, save_csv, tmp_path):
    path = save_csv(read_recording(records["block"][-1].header))
    (expected,) = ecgid("medical", "predict", head_name, path, "--json").lines
    del expected["input"]
    files = {"file": path.read_bytes()}
    with closing(Service(tmp_path / "store.db")) as service:
        token = create_token(service.database, "a clinician", "clinician")
        client = TestClient(create_app(service), headers={"Authorization": f"Bearer {token}"})
        response = client.post("/api/medical/predict", data={"model": head_name}, files=files)
        assert response.json() == expected
        response = client.post(
            "/api/jobs", data={"head": "predict", "model": head_name}, files=files
        )
        assert service.runner.run_next_job()
        job = response.headers["Location"]
        assert client.get(f"{job}/result").json() == expected
        assert "lafb: block" in client.get(job).text


def test_recording_without_the_leads_or_unit_is_refused(head_name, records):
    recording = read_recording(records["normal"][0].header)
    with pytest.raises(UnusableError, match=r"uses twelve leads.*V1"):
        predict_custom(recording.select([0, 1]), head_name)
    with pytest.raises(UnusableError, match="`units`"):
        predict_custom(replace(recording, units=None), head_name)


def test_number_on_one_lead_that_does_not_beat_the_baseline(ecgid, records, tmp_path, monkeypatch):
    rows = []
    for record in (record for group in records.values() for record in group):
        path = tmp_path / f"{record.ecg_id}.csv"  # with neither a rate nor a unit
        samples_uv = 1000 * read_recording(record.header).read()[:2].T
        np.savetxt(path, samples_uv, "%.0f", ",", header="I,II", comments="")
        rows.append((replace(record, header=path), record.age))
    read_flags = ["--rate", 100, "--units", "uV"]
    options = ["--labelled", write_manifest(tmp_path, rows), "--output", tmp_path, "--steps", 2]
    run = ecgid("train", "custom", *options, "--name", "age", "--lead", "I", *read_flags)
    assert run.status == 0, run.err
    assert "does not beat the baseline" in run.out
    monkeypatch.setenv("ECGID_MODELS", str(tmp_path))
    (line,) = ecgid("medical", "predict", "age", rows[0][0].header, *read_flags, "--json").lines
    assert 0 < line["interval"][0] < line["value"] < line["interval"][1] < 130
    assert (line["leads"], line["label"]) == (["I"], None)
    assert "did not beat" in line["warnings"][0]


def test_only_informative_outputs_beat_the_baseline(examples):
    noise = np.random.default_rng(0).normal(size=examples.targets.shape)
    assert not validate_outputs(examples, noise).beats_baseline
    assert validate_outputs(examples, noise + 8 * examples.targets - 4).beats_baseline


def test_folds_share_no_patient_and_each_has_the_rare_class():
    patient_indices = np.random.default_rng(0).permutation(np.arange(120) // 3)
    is_rare = patient_indices < 4
    folds = assign_folds(patient_indices, is_rare.astype(float), seed=0)
    assert len(set(zip(patient_indices, folds, strict=True))) == 40
    assert set(folds[is_rare]) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("name", "labels", "cause"),
    [
        ("a", "xy" * 15, "at least 40 patients"),
        ("a", "x" * 45 + "yyy", "'y' has 3"),
        ("a", "x" * 45, "two different labels"),
        ("a", "xy" * 25, "0.csv"),
        ("Diagnosis", "xy" * 25, "is a shipped model"),
        ("../a", "xy" * 25, "letters, digits"),
    ],
)
def test_invalid_training_writes_nothing(ecgid, tmp_path, name, labels, cause):
    rows = "".join(f"{index},{index}.csv,{label}\n" for index, label in enumerate(labels))
    (path := tmp_path / "labels.csv").write_text("patient,file,label\n" + rows)
    run = ecgid("train", "custom", "--labelled", path, "--name", name, "--output", tmp_path / "out")
    assert (run.status, (tmp_path / "out").exists()) == (2, False)
    assert cause in run.err


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "ECGID_MODELS"),
        ("af", "shipped"),
        ("../af", "letters"),
        ("heads/ef.json", "ECGID_MODELS"),
    ],
)
def test_unknown_head_is_rejected(records, name, cause):
    with pytest.raises(EcgidError, match=cause):
        predict_custom(records["normal"][0].header, name)
