"""Convert result dataclasses to JSON-compatible values or a table, and format their short repr."""

import dataclasses
import math
from collections.abc import Mapping
from datetime import date
from enum import Enum
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

DECIMALS = 6
INTERNAL = {"internal": True}  # field metadata: omit the field from JSON and the default repr
MAX_REPR_ITEMS = 4
MAX_REPR_CHARACTERS = 60


@dataclasses.dataclass(frozen=True, repr=False)
class SingleRowResult:
    """The base of a result that holds no series."""

    def to_frame(self) -> pd.DataFrame:
        """Convert the result to a table.

        Returns
        -------
        pandas.DataFrame
            One row, with a column for each attribute, or for each of a nested result's attributes.
        """
        import pandas as pd

        row: dict[str, Any] = {}
        for name, value in dataclasses.asdict(self).items():
            row |= value if dataclasses.is_dataclass(getattr(self, name)) else {name: value}
        return pd.DataFrame([row])


def to_plain(value: Any) -> Any:
    """Convert a result to the lists, dicts and scalars that `json.dumps` accepts.

    Parameters
    ----------
    value : Any
        A result dataclass, array, container or scalar.

    Returns
    -------
    Any
        The value as the commands print it in JSON. Floats are rounded to six decimals, NaN and
        infinity become None, and dates become ISO 8601 strings.
    """
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, (float, np.floating)):
        return round(float(value), DECIMALS) if math.isfinite(value) else None
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind != "f":
            return value.tolist()
        rounded = value.astype(float).round(DECIMALS)
        return rounded.tolist() if np.isfinite(rounded).all() else to_plain(rounded.tolist())
    if dataclasses.is_dataclass(value):
        return {
            field.name: to_plain(getattr(value, field.name))
            for field in dataclasses.fields(value)
            if not field.metadata.get("internal")
        }
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, date):
        return value.isoformat()
    return str(value) if isinstance(value, PurePath) else value


def format_repr(result: Any, /, *attribute_names: str, **values: object) -> str:
    """Format a one-line repr whose length does not grow with the recording.

    It shows the attributes in `attribute_names`, then `values`. With neither, it shows every
    dataclass field that has `repr=True` and is not `INTERNAL`.
    """
    if not attribute_names and not values:
        attribute_names = tuple(
            field.name
            for field in dataclasses.fields(result)
            if field.repr and not field.metadata.get("internal")
        )
    items = {name: getattr(result, name) for name in attribute_names} | values
    arguments = ", ".join(f"{name}={_format_value(value)}" for name, value in items.items())
    return f"{type(result).__name__}({arguments})"


def _format_value(value: object) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    match value:
        case Enum():
            return _format_value(value.value)
        case float():
            return repr(float(f"{value:.4g}") if abs(value) < 1000 else round(value, 1))
        case str() if len(value) > MAX_REPR_CHARACTERS:
            return repr(value[: MAX_REPR_CHARACTERS - 3] + "...")
        case date():
            return value.isoformat()
        case np.ndarray():
            return f"<array {value.shape}>"
        case Mapping() if _is_short_and_flat(list(value.values())):
            pairs = (f"{_format_value(key)}: {_format_value(item)}" for key, item in value.items())
            return "{" + ", ".join(pairs) + "}"
        case list() | tuple() if _is_short_and_flat(value):
            return "[" + ", ".join(map(_format_value, value)) + "]"
        case Mapping() | list() | tuple():
            return f"<{len(value)} item{'' if len(value) == 1 else 's'}>"
    return f"<{type(value).__name__}>" if dataclasses.is_dataclass(value) else repr(value)


def _is_short_and_flat(items: list[Any] | tuple[Any, ...]) -> bool:
    return len(items) <= MAX_REPR_ITEMS and all(item is None or np.isscalar(item) for item in items)
