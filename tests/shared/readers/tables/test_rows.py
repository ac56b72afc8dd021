"""Text tables, such as manifests."""

import pytest

from ecgid.shared.errors import UnreadableError
from ecgid.shared.readers.tables import read_rows


@pytest.mark.parametrize(
    "content",
    [
        "person,file\nZoë,a b.csv\n007,c.csv\n",
        "\ufeffsep=;\r\nStudy list, spring\r\n\r\nFile ; PERSON;Note\r\n"
        '"a b.csv";Zoë;x\r\n;;\r\nc.csv;007',
        "Person\tFile\nZoë\ta b.csv\n007\tc.csv\n".encode("utf-16"),
        "Zoë, a b.csv\n007, c.csv\n",
    ],
    ids=["reference", "spreadsheet", "UTF-16", "no header"],
)
def test_manifest_variant_gives_the_reference_rows(save_file, content):
    rows = read_rows(save_file(content), ["person", "file"])
    assert [(row["person"], row["file"]) for row in rows] == [("Zoë", "a b.csv"), ("007", "c.csv")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,file\nal,a.csv\n", "no column headed person"),
        ("person,file\nLee, Al,a.csv\n", "Line 2 has more cells"),
        ("person,file\nZoë,a.csv\n".encode("latin-1"), "not UTF-8"),
        ('person,file\n"al,a.csv\nbo,b.csv\n', "quotation mark"),
    ],
)
def test_invalid_manifest_error_names_the_cause(save_file, content, message):
    with pytest.raises(UnreadableError, match=message):
        read_rows(save_file(content), ["person", "file"])


def test_an_overlong_cell_is_rejected(save_file):
    path = save_file(f"file,start\ntrip.csv,{'6' * 10_001}\n")
    with pytest.raises(UnreadableError, match="limit of 10,000 characters"):
        read_rows(path, ["file"])


@pytest.mark.parametrize(
    ("other_cell", "cell", "expected"),
    [
        ("12.5", "4,000", "4000"),
        ("12,5", "4.000", "4000"),
        ("12,5", "4,125", "4.125"),
        ("12.5", "4.125", "4.125"),
        ("990", "1,024", "1024"),
        ("12", "4 000", "4000"),
    ],
)
def test_number_columns_share_a_decimal_mark(tmp_path, other_cell, cell, expected):
    rows = f"x;{other_cell};\n{cell};{cell};\n"
    (path := tmp_path / "table.csv").write_text(f"note;start_s;end_s\n{rows}")
    _, row = read_rows(path, ["note"], ["start_s", "end_s"])
    assert (row["note"], row["start_s"]) == (cell, expected)
