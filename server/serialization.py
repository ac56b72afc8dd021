"""Convert results to JSON-compatible data, with the keys that the command line prints."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..shared.messages import render_message_fields
from ..shared.report import Block, Columns, PageBreak, ReportFigure, render_svg
from ..shared.results import to_plain
from .errors import FIELDS_BY_PARAMETER


def serialize_result(result: Any) -> Any:
    return render_message_fields(to_plain(result), FIELDS_BY_PARAMETER)


def serialize_blocks(blocks: Iterable[Block]) -> list[dict[str, Any]]:
    """Serialise a report's blocks for the web pages, with each figure as SVG."""
    return [
        _serialize_figure(block)
        if isinstance(block, ReportFigure)
        else {"kind": type(block).__name__.lower()} | to_plain(block)
        for block in _flatten_blocks(blocks)
    ]


def _serialize_figure(figure: ReportFigure) -> dict[str, Any]:
    drawing = figure.drawing
    size = {"width_mm": float(drawing.width_mm), "height_mm": float(drawing.height_mm)}
    return {"kind": "figure", "caption": figure.caption, "svg": render_svg(drawing)} | size


def _flatten_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the content without its print layout."""
    for block in blocks:
        if isinstance(block, Columns):
            for column in block.columns:
                yield from column
        elif not isinstance(block, PageBreak):
            yield block
