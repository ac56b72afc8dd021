"""Read the rows `patient,file,label` of a custom head, with optional `age` and `sex`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ....shared.errors import UnreadableError
from ....shared.patient import Patient
from ....shared.readers.patient_details import build_patient
from ....shared.readers.tables import read_rows, resolve_manifest_path
from ....shared.readers.tables.cells import parse_number

MAX_NUMERIC_CLASS_COUNT = 6  # with more distinct numbers, the label is a number
ABSENCE_CLASSES = ("none", "nil")  # among classes these are one, and not a missing value


@dataclass(frozen=True, kw_only=True)
class LabelledFile:
    patient_id: str
    path: Path
    label: str | float | None  # a class, a number, or None if missing
    patient: Patient  # overrides the age and sex in the file


def read_labelled_files(manifest: Path) -> list[LabelledFile]:
    """Read `manifest`. Patients and classes ignore letter case, and a repeated row counts once."""
    rows = read_rows(manifest, ("patient", "file", "label"), ["label"])
    labels = _parse_labels([row["label"].casefold() for row in rows], manifest)
    files: dict[Path, LabelledFile] = {}
    for row, label in zip(rows, labels, strict=True):
        if not row["patient"] or not row["file"]:
            cells = ",".join(row[column] for column in ("patient", "file", "label"))
            raise UnreadableError(f"{manifest} has a row without a patient or a file: {cells}.")
        age_years = parse_number(row.get("age") or row.get("age_years", ""))
        file = LabelledFile(
            patient_id=row["patient"].casefold(),
            path=resolve_manifest_path(manifest.parent, row["file"]),
            label=label,
            patient=build_patient("", age_years, row.get("sex", "")),
        )
        first = files.setdefault(file.path.resolve(), file)
        if (first.patient_id, first.label) != (file.patient_id, file.label):
            raise UnreadableError(f"{manifest} gives {row['file']} two patients or two labels.")
    return list(files.values())


def _parse_labels(cells: Sequence[str], manifest: Path) -> list[str | float | None]:
    numbers = {cell: parse_number(cell) for cell in cells}
    finite = {
        cell: number
        for cell, number in numbers.items()
        if number is not None and math.isfinite(number)
    }
    texts = [cell for cell, number in numbers.items() if number is None]
    if len(set(finite.values())) > MAX_NUMERIC_CLASS_COUNT:
        if texts:
            raise UnreadableError(f"The labels in {manifest} are numbers, except for '{texts[0]}'.")
        return [finite.get(cell) for cell in cells]
    classes = {cell: cell if cell.isalpha() else f"{number:g}" for cell, number in finite.items()}
    if texts:
        classes |= {cell: cell for cell in (*texts, *ABSENCE_CLASSES)}
    return [classes.get(cell) for cell in cells]
