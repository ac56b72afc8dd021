"""The targets of `fuzz.py`: each parser's seed corpus, and how a mutated file is opened."""

import gzip
import io
import json
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from fitdecode.utils import compute_crc

from ecgid.driving.fleet.roster import read_roster
from ecgid.driving.fleet.sources import read_manifest
from ecgid.driving.streaming.vehicle import read_vehicle
from ecgid.medical.holter import read_corrections, read_diary
from ecgid.shared.analysis import analyse
from ecgid.shared.datasets.base import get_data_directory
from ecgid.shared.errors import EcgidError
from ecgid.shared.readers import ReadOptions, list_inputs, read_recording, read_stream
from ecgid.shared.readers.tables import read_columns, read_rows
from ecgid.shared.recording import Recording
from tests.shared.readers import exports
from tests.shared.readers.formats.test_wearables import build_fit
from tests.shared.readers.tables.test_workbooks import ECG_ROWS, build_workbook, format_sheet

MAX_SEED_LINES = 120
MAX_STREAM_CHARACTERS = 50_000  # streams are parsed row by row, so a long one would time out
ATC_HEADER_BYTES = 12
WFDB_FILES = exports.build_wfdb_files()
SHEET_MEMBER = "xl/worksheets/sheet1.xml"
SEED_BY_FORM_READER: dict[Callable[[Path], object], bytes] = {
    read_corrections: b"time_s,end_s,action,label,group\n1.5,,,V,\n,,,N,V1\n3,9,add,af,\n",
    read_diary: b"date,time,symptom\n2026-03-01,08:15,dizzy\n2026-03-02,23:59:10,pain\n",
    read_manifest: b"file,driver,start,woke,slept_h\nfile,ada,2026-03-01 08:00,06:00,7.5\n",
    read_roster: b"driver,start,end,woke,slept_h\nada,2026-03-01 08:00,17:00,06:00,7.5\n",
    read_vehicle: exports.encode_lines(
        "time_s,speed_kmh,steering_rad,lat,lon",
        [f"{index / 10},80,0.0{index},52.1,4.3" for index in range(MAX_SEED_LINES)],
    ),
}


class FuzzTarget(NamedTuple):
    """A parser under test."""

    build_seeds: Callable[[], list[bytes]]
    open_file: Callable[[Path, ReadOptions], None]


def truncate_lines(*contents: bytes) -> list[bytes]:
    return [b"".join(content.splitlines(keepends=True)[:MAX_SEED_LINES]) for content in contents]


def read_format_samples(*patterns: str) -> list[bytes]:
    directory = get_data_directory() / "formats"
    return [path.read_bytes() for pattern in patterns for path in sorted(directory.glob(pattern))]


def build_table_seeds() -> list[bytes]:
    indices = range(MAX_SEED_LINES)
    timestamped_rows = [f"{exports.format_timestamp(index / 250)},{index},5" for index in indices]
    interval_rows = [f"{index},{rr_ms}" for index, rr_ms in enumerate(exports.RR_MS)]
    heart_rate_rows = [f"{index},{60 + index % 9}" for index in indices]
    return truncate_lines(
        exports.build_csv(),
        exports.build_csv().replace(b",", b";").replace(b".", b","),
        exports.encode_lines("Title", "", "time,I,II", timestamped_rows),
        exports.encode_lines("time_s,rr_ms", interval_rows),
        exports.encode_lines("time_s,heart_rate_bpm", heart_rate_rows),
        exports.encode_lines(map(str, exports.RR_MS)),
    )


def build_device_seeds() -> list[bytes]:
    return truncate_lines(
        exports.build_polar_ecg(),
        exports.build_polar_rr(),
        exports.build_polar_training(),
        exports.build_withings(2),
        exports.build_fitbit(),
        gzip.decompress(exports.build_shimmer()),
        *read_format_samples("apple_watch/*", "movesense/*", "opensignals/*", "rr_*/*"),
    )


def build_manifest_seeds() -> list[bytes]:
    return [*build_table_seeds()[:2], b'person,file\n"A, B",a\nC,b\n']


def build_edf_seeds() -> list[bytes]:
    return [
        exports.build_edf([("I", "uV", 100), ("II", "mV", 50)], [0, 1, 2, 9, 10, 11, 12, 20]),
        exports.build_edf(sample_bytes=3),
    ]


def build_kardia_seeds() -> list[bytes]:
    return [exports.build_kardia(), *read_format_samples("kardia_atc/1*")]


def build_wfdb_seeds() -> list[bytes]:
    """Build headers that refer to the signal files of the WFDB format samples."""
    specification = "1000(3)/mV 16 0 0 0 0 II"
    uncompressed = [
        exports.encode_lines(
            "file 2 250 900 10:11:12 04/03/2024", [f"041s01.dat {format} {specification}"] * 2
        )
        for format in (16, 212)
    ]
    flac = exports.encode_lines("file 3 250 900", [f"mixedsignals_e.dat 516 {specification}"] * 3)
    return [*uncompressed, flac, *read_format_samples("wfdb/*.hea")]


def build_matlab_seeds() -> list[bytes]:
    return [exports.build_mat(), exports.build_mat("4"), exports.build_mat(compressed=True)]


def build_archive_seeds() -> list[bytes]:
    table = build_table_seeds()[0]
    members = {"a/ecg.csv": table, "b.gz": gzip.compress(table), "c.csv": exports.build_withings(2)}
    archives = [gzip.compress(table), exports.build_zip(members), exports.build_zip(WFDB_FILES)]
    return [*archives, table, WFDB_FILES["rec.hea"]]


def build_cart_seeds() -> list[bytes]:
    samples = read_format_samples("scp*/*", "hl7*/min*", "phil*/129*")
    return [exports.build_dicom(), exports.build_muse(), *samples]


def build_wearable_seeds() -> list[bytes]:
    head = ["[Params]", "Date=20260301", "StartTime=8:00:00.0"]
    entry = {
        "start": "2026-03-01 09:00:00 +0100",
        "samplingFrequency": 250,
        "voltageMeasurements": [{"voltage": index, "units": "mcV"} for index in range(60)],
    }
    return [
        build_fit(range(60)),
        build_fit(range(60), has_intervals=False),
        exports.encode_lines(head, "Interval=238", "[HRData]", map(str, exports.RR_MS)),
        exports.encode_lines(head, "Interval=5", "[HRData]", ["72\t250"] * 12),
        json.dumps({"data": {"ecg": [entry, entry]}}).encode(),
    ]


def check_invariants(recording: Recording) -> None:
    """Assert what the analysis assumes of every recording."""
    assert 0 <= recording.start_s <= recording.end_s < np.inf
    gap_edges_s = [edge_s for gap in recording.gaps for edge_s in (gap.start_s, gap.end_s)]
    assert (np.diff([recording.start_s, *gap_edges_s, recording.end_s]) > -1e-6).all()
    if recording.kind != "waveform":
        assert (np.diff(recording.times_s) >= 0).all()
        assert 0 <= analyse(recording).usable_fraction <= 1
        return
    for start_s in (recording.start_s, recording.end_s - 2):
        samples = recording.read(start_s, start_s + 2)
        assert samples.dtype == np.float32
        assert len(samples) == len(recording.leads)
        assert abs(samples.shape[1] - 2 * recording.rate_hz) <= 1
        assert not np.isinf(samples).any()


def open_recordings(path: Path, options: ReadOptions) -> None:
    for name in list_inputs([str(path)]):
        check_invariants(read_recording(name, options))


def open_kardia(path: Path, options: ReadOptions) -> None:
    """Open an ATC file unchanged, and again with the checksums of its blocks recomputed."""
    with suppress(EcgidError):
        open_recordings(path, options)
    data = bytearray(path.read_bytes())
    start = ATC_HEADER_BYTES
    while (stop := start + 8 + int.from_bytes(data[start + 4 : start + 8], "little")) < len(data):
        data[stop : stop + 4] = sum(data[start:stop]).to_bytes(4, "little")
        start = stop + 4
    path.write_bytes(data)
    open_recordings(path, options)


def open_archive(path: Path, options: ReadOptions) -> None:
    """Open a mutated archive, or else a valid archive that contains the mutated file."""
    content = path.read_bytes()
    if not content.startswith((b"PK", b"\x1f\x8b")):
        members = {**WFDB_FILES, "rec.hea": content} if b".dat" in content else {"a.csv": content}
        path.write_bytes(exports.build_zip(members) if len(content) % 2 else gzip.compress(content))
    open_recordings(path, options)


def open_wearable(path: Path, options: ReadOptions) -> None:
    """Open a wearable's export, with the checksum recomputed if it is a FIT file."""
    content = path.read_bytes()
    if content[8:12] == b".FIT":
        path.write_bytes(content[:-2] + compute_crc(content[:-2]).to_bytes(2, "little"))
    open_recordings(path, options)


def open_workbook(path: Path, options: ReadOptions) -> None:
    """Open a valid workbook whose worksheet is the mutated file."""
    with zipfile.ZipFile(io.BytesIO(build_workbook([]))) as workbook:
        members = {name: workbook.read(name) for name in workbook.namelist()}
    path.write_bytes(exports.build_zip(members | {SHEET_MEMBER: path.read_bytes()}))
    open_recordings(path, options)


def open_form(path: Path, _options: ReadOptions) -> None:
    """Open a table with each reader of user-written tables; it is accepted if any reads it."""
    errors = []
    for read_form in SEED_BY_FORM_READER:
        try:
            read_form(path)
        except EcgidError as error:
            errors.append(error)
    if len(errors) == len(SEED_BY_FORM_READER):
        raise errors[0]


def open_stream(path: Path, options: ReadOptions) -> None:
    text = path.read_text("utf-8", "replace")[:MAX_STREAM_CHARACTERS]
    for chunk in read_stream(io.StringIO(text), options):
        check_invariants(chunk)


def open_manifest(path: Path, options: ReadOptions) -> None:
    """Read a text or a numeric table; the random `options` only select which."""
    if options.rate_hz or options.units:
        read_rows(path, ["person", "file"])
    else:
        read_columns(path, ["time_s"])


TARGETS = {
    "tables": FuzzTarget(build_table_seeds, open_recordings),
    "devices": FuzzTarget(build_device_seeds, open_recordings),
    "streams": FuzzTarget(build_table_seeds, open_stream),
    "manifests": FuzzTarget(build_manifest_seeds, open_manifest),
    "forms": FuzzTarget(lambda: list(SEED_BY_FORM_READER.values()), open_form),
    "wearables": FuzzTarget(build_wearable_seeds, open_wearable),
    "workbooks": FuzzTarget(
        lambda: [format_sheet(ECG_ROWS[:MAX_SEED_LINES]).encode()], open_workbook
    ),
    "edf": FuzzTarget(build_edf_seeds, open_recordings),
    "ishne": FuzzTarget(lambda: [exports.build_ishne()], open_recordings),
    "kardia": FuzzTarget(build_kardia_seeds, open_kardia),
    "wfdb": FuzzTarget(build_wfdb_seeds, open_recordings),
    "npy": FuzzTarget(lambda: [exports.build_npy()], open_recordings),
    "matlab": FuzzTarget(build_matlab_seeds, open_recordings),
    "archives": FuzzTarget(build_archive_seeds, open_archive),
    "carts": FuzzTarget(build_cart_seeds, open_recordings),
}
