import random
import re
from pathlib import Path

import pytest
from filelock import FileLock

from ecgid.shared.datasets.base import CREDITS
from ecgid.shared.datasets.download.catalogue import DATASETS
from ecgid.shared.datasets.download.downloader import CHUNK_BYTES, download_dataset
from ecgid.shared.errors import EcgidError

SIGNAL = random.Random(0).randbytes(3 * CHUNK_BYTES)
SIGNAL_PATH = "mitdb/1.0.0/100.dat"
FILES = {"100.hea": b"header", "100.dat": SIGNAL, "100.atr": b"annotations"}


@pytest.fixture(autouse=True)
def published_mitdb(mirror):
    mirror.publish_project("mitdb/1.0.0", FILES | {"100.xws": b"", "x_mitdb/x_108.hea": b""})


def read_files(directory):
    paths = [path for path in directory.rglob("*") if path.is_file() and path.suffix != ".lock"]
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def test_only_required_files_are_downloaded_once(ecgid, mirror, data_directory):
    assert "3 files" in ecgid("data", "download", "mitdb").out
    assert read_files(data_directory / "mitdb") == FILES
    mirror.requests.clear()
    (result,) = ecgid("data", "download", "mitdb", "--json").lines
    assert (result["file_count"], result["downloaded_count"]) == (3, 0)
    assert mirror.requests == [("mitdb/1.0.0/SHA256SUMS.txt", None)]


def test_progress_reaches_one(tmp_path):
    updates = []
    download_dataset("mitdb", tmp_path, lambda *update: updates.append(update))
    assert updates[-3:] == [("Downloading", count / 3) for count in (1, 2, 3)]


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_an_interrupted_transfer_is_resumed(ecgid, mirror, data_directory, supports_ranges):
    mirror.supports_ranges = supports_ranges
    mirror.truncated_lengths[SIGNAL_PATH] = 2 * CHUNK_BYTES
    result = ecgid("data", "download", "mitdb")
    assert result.status == 2
    assert "repeat it to resume" in result.err
    assert not (data_directory / "mitdb/100.dat").exists()
    mirror.requests.clear()
    assert ecgid("data", "download", "mitdb").status == 0
    ranges = [range_header for path, range_header in mirror.requests if path == SIGNAL_PATH]
    assert ranges == [f"bytes={2 * CHUNK_BYTES}-"]
    assert read_files(data_directory / "mitdb") == FILES


@pytest.mark.parametrize(
    "partial_content",
    [b"", b"corrupt", SIGNAL, SIGNAL + b"excess"],
    ids=["empty", "corrupt", "complete", "oversized"],
)
def test_any_partial_file_is_completed(tmp_path, partial_content):
    (tmp_path / "mitdb").mkdir()
    (tmp_path / "mitdb/.100.dat.partial").write_bytes(partial_content)
    download_dataset("mitdb", tmp_path)
    assert read_files(tmp_path / "mitdb") == FILES


def test_a_file_with_another_checksum_is_discarded(mirror, tmp_path):
    mirror.files[SIGNAL_PATH] = SIGNAL[::-1]
    with pytest.raises(EcgidError, match=r"checksum of .*100\.dat differs"):
        download_dataset("mitdb", tmp_path)
    assert not list(tmp_path.rglob("*100.dat*"))


def test_an_existing_file_is_never_replaced(tmp_path):
    (tmp_path / "mitdb").mkdir()
    (tmp_path / "mitdb/100.dat").write_bytes(b"recoded")
    with pytest.raises(EcgidError, match="differs from the published file"):
        download_dataset("mitdb", tmp_path)
    assert read_files(tmp_path / "mitdb") == {"100.dat": b"recoded"}


@pytest.mark.parametrize(
    "dataset", [item for item in DATASETS if item.source], ids=lambda item: item.name
)
def test_no_path_pattern_can_match_outside_its_directory(dataset):
    # Without wildcards or negated classes, a match contains only the pattern's literal characters.
    literals = re.sub(r"\\d|\\\.(?=[(a-z])", "", dataset.source.path_pattern)
    assert not re.search(r"[.\\^:]|(^|[(|])/", literals)


def test_manifest_paths_outside_the_directory_are_ignored(mirror, tmp_path):
    paths = ["../101.hea", "100.hea/../../101.hea", "..\\101.hea", f"{tmp_path}/101.hea"]
    mirror.publish_project("mitdb/1.0.0", FILES | dict.fromkeys(paths, b"outside"))
    download_dataset("mitdb", tmp_path / "data")
    assert set(read_files(tmp_path)) == {f"data/mitdb/{name}" for name in FILES}


def test_a_concurrent_download_is_refused(tmp_path):
    with (
        FileLock(tmp_path / "mitdb/.download.lock"),
        pytest.raises(EcgidError, match="Another process"),
    ):
        download_dataset("mitdb", tmp_path)


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("unknown", "the downloadable ones are: afdb"),
        ("drivedb", "cannot read the published layout"),
        ("svdb", "404"),
        ("vfdb", "lists none of the required files"),
    ],
)
def test_a_failure_names_its_cause(ecgid, mirror, data_directory, name, expected_message):
    mirror.files["vfdb/1.0.0/SHA256SUMS.txt"] = b"<html>Sign in</html>"
    result = ecgid("data", "download", name)
    assert result.status == 2
    assert expected_message in result.err
    assert not data_directory.exists()


def test_no_default_directory_is_created(ecgid, mirror, tmp_path, monkeypatch):
    monkeypatch.delenv("ECGID_DATA", raising=False)
    (working_directory := tmp_path / "project").mkdir()
    monkeypatch.chdir(working_directory)
    assert "--directory" in ecgid("data", "download", "mitdb").err
    assert not (tmp_path / "shared").exists()
    assert mirror.requests == []


def test_the_list_needs_no_connection(ecgid, mirror, tmp_path):
    (tmp_path / "mitdb").mkdir()
    rows = ecgid("data", "list", "--directory", tmp_path, "--json").lines
    assert [row["name"] for row in rows if row["has_directory"]] == ["mitdb"]
    assert (
        "heartprint: Heartprint; manual; absent."
        in ecgid("data", "list", "--directory", tmp_path).out
    )
    assert mirror.requests == []


def test_every_data_set_is_catalogued_and_documented():
    names = {dataset.name for dataset in DATASETS}
    assert set(CREDITS) - {"ptbxl"} <= names
    page = (Path(__file__).parents[3] / "docs/data.md").read_text(encoding="utf-8")
    assert [name for name in names if f"`{name}`" not in page] == []
