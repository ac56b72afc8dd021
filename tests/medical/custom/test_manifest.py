import pytest

from ecgid.medical.training.custom.manifest import read_labelled_files
from ecgid.shared.errors import UnreadableError
from ecgid.shared.patient import Patient


@pytest.fixture
def read_table(tmp_path):
    def read_text(text):
        (path := tmp_path / "labels.csv").write_text(text)
        return read_labelled_files(path)

    return read_text


def build_table(labels):
    rows = (f"p{index};{index}.csv;{label}\n" for index, label in enumerate(labels))
    return "Patient;File;Label\n" + "".join(rows)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Yes", "yes ", "NO", "", "n/a"], ["yes", "yes", "no", None, None]),
        (["1", "1.0", "0", "NA"], ["1", "1", "0", None]),
        (["TRUE", "False"], ["true", "false"]),
        (["None", "mild"], ["none", "mild"]),
        ([*"123456", "4.5", "none"], [1, 2, 3, 4, 5, 6, 4.5, None]),
        ([*"12345", "4,5", "4,125"], [1, 2, 3, 4, 5, 4.5, 4.125]),
        ([f"{digit},125" for digit in "1234567"], [digit + 0.125 for digit in range(1, 8)]),
    ],
)
def test_labels_are_classes_or_numbers(read_table, cells, expected):
    assert [file.label for file in read_table(build_table(cells))] == expected


def test_repeated_row_counts_once_and_details_are_optional(read_table, tmp_path):
    first, second = read_table(
        "patient,file,label,age,sex\nA1,a.csv,x,71,F\na1,./a.csv,X,71,F\na1,b.csv,y,,\n"
    )
    assert (first.path, first.patient) == (tmp_path / "a.csv", Patient(71, "female"))
    assert (second.patient_id, second.patient) == (first.patient_id, Patient())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (build_table([*"1234567", "<2"]), "except for '<2'"),
        ("patient,file,label\na,a.csv,x\nb,a.csv,x\n", "two patients"),
        ("patient,file,label\n,a.csv,x\n", "without a patient"),
        ("patient,file\na,a.csv\n", "label"),
    ],
)
def test_ambiguous_table_is_rejected(read_table, text, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_table(text)
