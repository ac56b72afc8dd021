"""Describe an invalid request by its field names, without echoing its content."""

from collections.abc import Mapping, Sequence
from typing import Any

MAX_NAME_LENGTH = 40
MAX_CAUSE_COUNT = 5
JSON_HINT = "The body must be a JSON object, sent with Content-Type: application/json."
FILE_HINT = "Send it as a file in multipart/form-data; with curl, -F {name}=@PATH."
FILE_FIELDS = frozenset({"file", "baseline", "vehicle", "reference", "probe"})


def describe_validation_errors(causes: Sequence[Mapping[str, Any]]) -> str:
    """Describe the first of pydantic's error `causes`."""
    return " ".join(dict.fromkeys(map(_describe_cause, causes[:MAX_CAUSE_COUNT])))


def format_field_name(name: str) -> str:
    """Truncate `name`, because a raw body that is parsed as a form becomes one field name."""
    return name if len(name) <= MAX_NAME_LENGTH else f"{name[:MAX_NAME_LENGTH]}…"


def _describe_cause(cause: Mapping[str, Any]) -> str:
    *_, name = (part for part in cause["loc"] if isinstance(part, str))  # skips list indices
    if name == "body" and cause["type"] != "value_error":
        return JSON_HINT
    if name in FILE_FIELDS and cause["type"] in ("missing", "value_error"):
        return f"{name}: Expected a file. {FILE_HINT.format(name=name)}"
    return f"{format_field_name(name)}: {cause['msg'].removesuffix('.')}."
