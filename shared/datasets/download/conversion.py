"""Derive the files that a loader needs from published ones."""

import csv
import re
import shutil
import zipfile
from ast import literal_eval
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...errors import EcgidError
from ...execution.atomic_write import write_atomically, write_private_file

_LUDB_GAIN_PATTERN = re.compile(rb"^(\S+\.dat \S+) \S+", re.MULTILINE)
_BIDMC_PATIENT_PATTERN = re.compile(r"matched/(s\d+)")
_MMASH_MEMBER_PATTERN = re.compile(r"DataPaper/(user_\d+/(?:RR|Activity|sleep)\.csv)")
PTBXL_SUBSET_STRIDE = 5
PTBXL_RESERVED_FOLD = 10
PTBXL_LEAD_INDICES = [0, 1, *range(6, 12)]  # I, II and V1–V6


def write_bidmc_index(directory: Path) -> None:
    """Number the patients by the MIMIC subject in each header, unless `directory` has an index."""
    if (index_path := directory / "index.csv").exists():
        return
    numbers_by_subject: dict[str, int] = {}
    lines = ["record,patient"]
    for header in sorted(directory.glob("bidmc??.hea")):
        if not (match := _BIDMC_PATIENT_PATTERN.search(header.read_text(encoding="utf-8"))):
            raise EcgidError(f"{header} names no MIMIC subject, so its patient is unknown.")
        number = numbers_by_subject.setdefault(match[1], len(numbers_by_subject))
        lines.append(f"{header.stem},{number}")
    write_private_file(index_path, "\n".join([*lines, ""]).encode())


def extract_mmash(directory: Path) -> None:
    """Extract each subject's intervals and diaries from MMASH.zip. Existing files are kept."""
    with zipfile.ZipFile(directory / "MMASH.zip") as archive:
        for match in filter(None, map(_MMASH_MEMBER_PATTERN.fullmatch, archive.namelist())):
            if not (path := directory / match[1]).exists():
                path.parent.mkdir(exist_ok=True)
                write_private_file(path, archive.read(match[0]))


def convert_ludb(directory: Path) -> None:
    """Copy the records in `directory`/data to `directory`, with a gain of 1000/mV.

    The samples are in µV, but the published gains scale every lead to the same amplitude.
    Existing files are kept.
    """
    for source_path in sorted((directory / "data").glob("[0-9]*")):
        if (path := directory / source_path.name).exists():
            continue
        with write_atomically(path) as temporary_path:
            if path.suffix == ".hea":
                header = _LUDB_GAIN_PATTERN.sub(rb"\1 1000(0)/mV", source_path.read_bytes())
                temporary_path.write_bytes(header)
            else:
                shutil.copyfile(source_path, temporary_path)


def write_ptbxl_subset(directory: Path) -> None:
    """Write every fifth record of folds 1–9 to `ptbxl` beside `directory`, unless it has an index.

    The index is written last, so an interrupted conversion is repeated.
    """
    index_path = directory.with_name("ptbxl") / "index.csv"
    if index_path.exists():
        return
    statements = {row[""]: row for row in _read_table(directory / "scp_statements.csv")}
    rows = [
        _build_index_row(record, statements)
        for record in _read_table(directory / "ptbxl_database.csv")
        if int(record["strat_fold"]) != PTBXL_RESERVED_FOLD
    ][::PTBXL_SUBSET_STRIDE]
    for row in rows:
        _copy_independent_leads(
            directory / row["filename_lr"], index_path.parent / row["filename_lr"]
        )
    with (
        write_atomically(index_path) as temporary_path,
        temporary_path.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _copy_independent_leads(source_record: Path, target_record: Path) -> None:
    """Copy `PTBXL_LEAD_INDICES` of a twelve-lead record in WFDB format 16."""
    header = source_record.with_suffix(".hea").read_text(encoding="utf-8")
    record_line, *signal_lines = header.splitlines()
    name, lead_count, timing = record_line.split(maxsplit=2)
    lines = [f"{name} {len(PTBXL_LEAD_INDICES)} {timing}"]
    lines += [signal_lines[index] for index in PTBXL_LEAD_INDICES]
    frames = np.fromfile(source_record.with_suffix(".dat"), "<i2").reshape(-1, int(lead_count))
    target_record.parent.mkdir(parents=True, exist_ok=True)
    target_record.with_suffix(".dat").write_bytes(frames[:, PTBXL_LEAD_INDICES].tobytes())
    target_record.with_suffix(".hea").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _build_index_row(
    record: dict[str, str], statements: dict[str, dict[str, str]]
) -> dict[str, str]:
    codes = literal_eval(record["scp_codes"])

    def join_classes(column: str) -> str:
        return _join_labels(statements[code][column] for code in codes)

    def join_codes(column: str) -> str:
        return _join_labels(code for code in codes if statements[code][column])

    return {
        "ecg_id": record["ecg_id"],
        "patient_id": str(int(float(record["patient_id"]))),
        "strat_fold": record["strat_fold"],
        "super_class": join_classes("diagnostic_class"),
        "sub_class": join_classes("diagnostic_subclass"),
        "rhythm": join_codes("rhythm"),
        "form": join_codes("form"),
        "filename_lr": record["filename_lr"],
        "resampled_here": "0",
    }


def _join_labels(labels: Iterable[str]) -> str:
    """Join the distinct labels, without the underscore that pads a code such as `_AVB`."""
    return ";".join(sorted({label.strip("_") for label in labels if label}))


def _read_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
