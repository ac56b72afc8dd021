import zlib

import numpy as np

from ecgid.shared.report import render_html
from ecgid.shared.report.document import (
    Columns,
    Facts,
    Heading,
    PageBreak,
    Report,
    ReportFigure,
    Table,
    Text,
)
from ecgid.shared.report.drawing import Box, Drawing, Label, Line
from ecgid.shared.report.serialization import decode_report, encode_report

SHAPES = [
    Line(np.array([1, 2.004, 3, 4]), np.array([1.5, np.nan, 2, 0.25]), "#111111", 0.25),
    Box(np.float32(1), 2, 3, 4, "#222222"),
    Label(1, 2, "II", "#333333", "end", 3),
]
BLOCKS = [
    Heading("H"),
    Columns([[Text("T", urgent=True)], [Facts([("a", "b")])]], (0.5, 0.5)),
    PageBreak(),
    Table(("c",), [("d",)]),
    ReportFigure(Drawing(10, 5, SHAPES), "C"),
]
REPORT = Report("Title", BLOCKS, "P-1")
# What stores hold. If this no longer decodes, the change needs a migration.
STORED_JSON = b"""
{"type": "Report", "title": "Title", "blocks": [{"type": "Heading", "text": "H"}, {"type":
"Columns", "columns": [[{"type": "Text", "text": "T", "urgent": true, "bold": false}], [{"type":
"Facts", "items": [["a", "b"]]}]], "fractions": [0.5, 0.5]}, {"type": "PageBreak"}, {"type":
"Table", "header": ["c"], "rows": [["d"]]}, {"type": "ReportFigure", "drawing": {"type":
"Drawing", "width_mm": 10, "height_mm": 5, "shapes": [{"type": "Line", "x_mm": {"type": "array",
"deltas": [100, 100, 100, 100], "gaps": []}, "y_mm": {"type": "array", "deltas": [150, -150, 200,
-175], "gaps": [1]}, "color": "#111111", "width_mm": 0.25}, {"type": "Box", "x_mm": 1.0, "y_mm":
2, "width_mm": 3, "height_mm": 4, "color": "#222222"}, {"type": "Label", "x_mm": 1, "y_mm": 2,
"text": "II", "color": "#333333", "anchor": "end", "size_mm": 3}]}, "caption": "C"}], "subject":
"P-1"}
"""


def test_report_renders_identically_after_a_round_trip():
    assert render_html(decode_report(encode_report(REPORT))) == render_html(REPORT)


def test_stored_format_still_decodes():
    assert render_html(decode_report(zlib.compress(STORED_JSON))) == render_html(REPORT)
