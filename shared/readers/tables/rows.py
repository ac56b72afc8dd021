"""Read a table of text, such as a manifest, as one dictionary per row."""

import csv
import re
from collections.abc import Sequence
from itertools import product
from os import PathLike
from typing import NamedTuple, TextIO

from ...errors import UnreadableError
from ...writers.table import unescape_cell
from .cells import is_grouped_integer, normalise_heading
from .dialect import detect_decimal_mark, detect_separator, score_header_row, split_lines
from .lines import MAX_HEAD_LINES, open_table, prefix_errors, read_lines

MAX_CELL_CHARACTERS = 10_000  # date parsing takes quadratic time


class _HeaderRow(NamedTuple):
    keys: list[str]  # normalised headings
    data_start: int  # index of the line after the header row


def read_rows(
    path: str | PathLike[str],
    required_columns: Sequence[str] = (),
    number_columns: Sequence[str] = (),
) -> list[dict[str, str]]:
    """Read a table of text, such as a manifest.

    Title rows, comments, blank rows and repeated header rows are skipped. A table without a header
    row is accepted if it has exactly the required columns, in their order.

    Parameters
    ----------
    path : str or path-like
        A workbook, or UTF-8, UTF-16 or UTF-32 text separated by commas, tabs, semicolons or
        vertical bars.
    required_columns : sequence of str, optional
        Normalised headings that the table must have, such as `("person", "file")`.
    number_columns : sequence of str, optional
        Normalised headings of columns that share a decimal mark. An ambiguous cell in them, such
        as `4,000`, is rewritten as `4000` or `4.000`, according to the other cells.

    Returns
    -------
    list of dict of str to str
        The stripped cells of each row, by normalised heading: `Slept (h)` becomes `slept_h`.

    Raises
    ------
    UnreadableError
        If the file cannot be opened or decoded, a required column is missing or duplicated, a row
        has more cells than there are headings, or a cell has over 10,000 characters. The message
        starts with `path`.
    """
    with prefix_errors(path), open_table(path, "strict", required_columns) as file:
        rows = parse_rows(file, required_columns)
        if any(len(cell) > MAX_CELL_CHARACTERS for row in rows for cell in row.values()):
            raise UnreadableError(
                f"A cell exceeds the limit of {MAX_CELL_CHARACTERS:,} characters."
            )
    _resolve_ambiguous_numbers(rows, number_columns)
    return rows


def parse_rows(file: TextIO, required_columns: Sequence[str]) -> list[dict[str, str]]:
    """Parse an open file as `read_rows` does, with cells of any length."""
    lines = list(read_lines(file))
    head = lines[:MAX_HEAD_LINES]
    separator = detect_separator(head, required_columns)
    keys, data_start = _find_header_row(head, separator, required_columns)
    reader = csv.reader(lines[data_start:], delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    for row in reader:
        cells = [unescape_cell(cell.strip()) for cell in row]
        is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[1:])
        if not any(cells) or is_comment or list(map(normalise_heading, cells)) == keys:
            continue
        if any(cells[len(keys) :]):
            raise UnreadableError(
                f"Line {data_start + reader.line_num} has more cells than there are headings;"
                f" put quotes around text that contains '{separator}'."
            )
        cells += [""] * len(keys)
        rows.append({key: cell for key, cell in zip(keys, cells, strict=False) if key})
    return rows


def build_missing_column_error(keys: Sequence[str]) -> UnreadableError:
    """Build the error for a table that lacks the columns `keys`, or has no named column."""
    return UnreadableError(f"The table has no column headed {' or '.join(keys) or 'by a name'}.")


def _resolve_ambiguous_numbers(rows: list[dict[str, str]], keys: Sequence[str]) -> None:
    decimal_mark = detect_decimal_mark([[row.get(key, "") for row in rows] for key in keys])
    for row, key in product(rows, keys):
        if is_grouped_integer(cell := row.get(key, "")):
            is_decimal = bool(decimal_mark) and cell.count(decimal_mark) == 1
            row[key] = re.sub(r"[., ]", "." if is_decimal else "", cell)


def _find_header_row(
    lines: list[str], separator: str, required_columns: Sequence[str]
) -> _HeaderRow:
    """Find the row with the most required columns; ties go to the widest, then the first."""
    rows = [list(map(normalise_heading, row)) for row in split_lines(lines, separator)]
    if not any(map(any, rows)):
        raise UnreadableError("The table is empty.")
    keys = max(rows, key=lambda row: score_header_row(row, required_columns))
    missing_keys = [key for key in required_columns if key not in keys]
    if not missing_keys:
        if duplicate_keys := [key for key in required_columns if keys.count(key) > 1]:
            raise UnreadableError(f"Two columns are headed {duplicate_keys[0]}.")
        return _HeaderRow(keys, rows.index(keys) + 1)
    has_no_header = len(missing_keys) == len(required_columns)
    if has_no_header and {len(row) for row in rows if any(row)} == {len(required_columns)}:
        return _HeaderRow(list(required_columns), 0)
    raise build_missing_column_error(missing_keys)
