"""Encode a report as compressed JSON, and decode it.

The class and field names of the report's blocks and shapes are persisted in the service's store.
"""

import json
import zlib
from typing import Any, get_args

import numpy as np

from .document import Block, Report
from .drawing import Drawing, Shape

UNITS_PER_MM = 100  # the renderers' precision
TYPES = {cls.__name__: cls for cls in (Report, Drawing, *get_args(Block), *get_args(Shape))}


def encode_report(report: Report) -> bytes:
    """Encode `report`, with its coordinates rounded to 0.01 mm."""
    return zlib.compress(json.dumps(report, default=_encode_value).encode(), 1)


def decode_report(data: bytes) -> Report:
    """Decode the output of `encode_report`. Sequences become lists."""
    return json.loads(zlib.decompress(data), object_hook=_decode_object)


def _encode_value(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        is_gap = ~np.isfinite(value)
        units = (UNITS_PER_MM * np.where(is_gap, 0, value)).round().astype(int)
        deltas = np.diff(units, prepend=0)  # which compress several times better
        return {"type": "array", "deltas": deltas.tolist(), "gaps": np.flatnonzero(is_gap).tolist()}
    if isinstance(value, np.generic):
        return value.item()
    return {"type": type(value).__name__, **vars(value)}


def _decode_object(fields: dict[str, Any]) -> Any:
    if (type_name := fields.pop("type")) != "array":
        return TYPES[type_name](**fields)
    values = np.cumsum(fields["deltas"]) / UNITS_PER_MM
    values[fields["gaps"]] = np.nan
    return values
