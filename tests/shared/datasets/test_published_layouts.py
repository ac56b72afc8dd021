"""The loaders read downloaded sets. The records are simulated, in PhysioNet's layouts."""

import io
import zipfile

import numpy as np
import pytest

from ecgid.shared.datasets import (
    apnea_ecg,
    bidmc,
    challenge_2013,
    challenge_2017,
    ecgiddb,
    ludb,
    mmash,
    nstdb,
    ptbxl,
)
from ecgid.shared.datasets.download.catalogue import get_source
from ecgid.shared.datasets.download.downloader import download_dataset
from ecgid.shared.datasets.pulse_references import read_paired_record
from ecgid.shared.errors import EcgidError
from ecgid.shared.readers import read_recording

TWELVE_LEADS = ["I", "II", "III", "AVR", "AVL", "AVF", "V1", "V2", "V3", "V4", "V5", "V6"]
SAMPLES_UV = np.random.default_rng(0).integers(-900, 900, (12, 3000)).astype("<i2")


def build_record(path, leads, rate_hz, gain="1000/mV", suffix=".dat", offset=0, comments=""):
    name = path.rpartition("/")[2]
    signal_format = f"16+{offset}" if offset else "16"
    lines = [f"{name} {len(leads)} {rate_hz} {SAMPLES_UV.shape[1]}"]
    lines += [f"{name}{suffix} {signal_format} {gain} 16 0 0 0 0 {lead}" for lead in leads]
    return {
        f"{path}.hea": "\r\n".join([*lines, comments]).encode(),
        path + suffix: bytes(offset) + SAMPLES_UV[: len(leads)].T.tobytes(),
    }


def assert_samples_equal(recording, lead_indices):
    np.testing.assert_allclose(recording.read(), SAMPLES_UV[lead_indices] / 1000, atol=1e-6)


@pytest.fixture
def download_files(mirror, data_directory):
    def publish_and_download(name, files):
        mirror.publish_project(get_source(name).project, files)
        return download_dataset(name, data_directory)

    return publish_and_download


def test_bidmc_groups_records_by_their_mimic_subject(download_files):
    files = {}
    for number, subject in enumerate(["s00042", "s01182", "s01182"], start=1):
        comments = f"#<age>: 70 <source>: mimic2wdb/matched/{subject}/"
        leads = ["RESP,", "PLETH,", "V,", "II,"]
        files |= build_record(f"bidmc0{number}", leads, 125, comments=comments)
    download_files("bidmc", files | build_record("bidmc01n", ["HR,"], 1))
    (headers,) = bidmc.list_headers_by_patient(test=True)
    assert [header.stem for header in headers] == ["bidmc02", "bidmc03"]
    ppg, ecg = read_paired_record(headers[0])
    assert (ppg.kind, ecg.recording.leads) == ("ppg", ("V", "II"))


def test_mmash_is_extracted(download_files, data_directory):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in ("user_1/RR.csv", "user_1/Actigraph.csv", "../../user_2/RR.csv"):
            archive.writestr(f"DataPaper/{name}", "content")
    download_files("mmash", {"MMASH.zip": buffer.getvalue()})
    assert list(data_directory.parent.rglob("*.csv")) == mmash.list_interval_paths()
    assert [path.read_text() for path in mmash.list_interval_paths()] == ["content"]


def test_challenge_2017(download_files):
    files = build_record("training/A00/A00001", ["ECG"], 300, suffix=".mat", offset=24)
    download_files("challenge-2017", files | {"training/REFERENCE-v3.csv": b"A00/A00001,A\n"})
    (record,) = challenge_2017.list_records(test=True)
    assert record.label == "af"
    assert_samples_equal(read_recording(record.header), [0])


def test_challenge_2013(download_files):
    files = build_record("set-a/a01", ["AECG1"], 1000) | build_record("set-b/b01", ["AECG1"], 1000)
    download_files("challenge-2013", files)
    assert [header.stem for header in challenge_2013.list_headers()] == ["a01"]


def test_ecgiddb_has_the_raw_lead_first(download_files):
    leads = ["ECG I", "ECG I filtered"]
    download_files(
        "ecgiddb", build_record("Person_01/rec_1", leads, 500, comments="# ECG date: 07.12.2004")
    )
    (record,) = ecgiddb.list_records()
    assert_samples_equal(read_recording(record.header).select([0]), [0])


def test_ludb_gains_are_corrected(download_files, data_directory):
    files = build_record("data/1", TWELVE_LEADS, 500, "1716(6)/mV", comments="#<diagnoses>: LVH")
    download_files("ludb", files | {"data/1.avf": b"annotations"})
    (header,) = ludb.list_headers(test=True)
    assert_samples_equal(read_recording(header), range(12))
    assert ludb.read_diagnoses(header).strip() == "LVH"
    assert header.with_suffix(".avf").read_bytes() == b"annotations"
    header.unlink()
    with pytest.raises(EcgidError, match="incorrect gains"):
        ludb.list_headers()


def test_apnea_test_labels_are_downloaded_without_checksums(download_files, mirror):
    source = get_source("apnea-ecg")
    mirror.files |= {f"{source.project}/{path}": b"" for path in source.unlisted_paths}
    result = download_files("apnea-ecg", {"a01.apn": b"", "a01r.apn": b"", "x01.qrs": b""})
    assert (result.file_count, result.unverified_count) == (37, 35)
    assert [path.stem for path in apnea_ecg.list_nights(test=False)] == ["a01"]
    assert len(apnea_ecg.list_nights(test=True)) == 35


def test_nstdb_excludes_mixtures_with_ecg(data_directory):
    (data_directory / "nstdb/old").mkdir(parents=True)
    for name in ("118e06", "bw", "old/bw"):
        (data_directory / f"nstdb/{name}.hea").touch()
    assert nstdb.list_headers() == [data_directory / "nstdb/bw.hea"]


def test_ptbxl_subset_has_eight_leads_and_excludes_fold_10(download_files):
    rows = ["ecg_id,patient_id,scp_codes,strat_fold,filename_lr"]
    files = {
        "scp_statements.csv": b",form,rhythm,diagnostic_class,diagnostic_subclass\n"
        b"AFIB,,1.0,,\n1AVB,,,CD,_AVB\nPVC,1.0,,,\n"
    }
    for ecg_id, fold in enumerate([10, 1, 1, 1, 1, 1, 9], start=1):
        path = f"records100/00000/{ecg_id:05}_lr"
        rows.append(f"{ecg_id},7.0,\"{{'AFIB': 0.0, '1AVB': 50.0, 'PVC': 100.0}}\",{fold},{path}")
        files |= build_record(path, TWELVE_LEADS, 100)
    download_files("ptb-xl", files | {"ptbxl_database.csv": "\n".join(rows).encode()})
    (training_record,) = ptbxl.list_records(test=False)
    (test_record,) = ptbxl.list_records(test=True)
    assert [record.metadata["ecg_id"] for record in (training_record, test_record)] == ["2", "7"]
    assert test_record.statements == {"AFIB", "AVB", "PVC"}
    recording = read_recording(test_record.header)
    assert list(recording.leads) == ["I", "II", *TWELVE_LEADS[6:]]
    assert_samples_equal(recording, [0, 1, *range(6, 12)])
