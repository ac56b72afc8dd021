"""Print results and errors, as text or as JSON Lines."""

import sys
from typing import Annotated, Any

import typer

from ..shared.errors import EcgidError, render_option_names

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")]

# The library's messages name Python parameters; the command line shows these flags instead.
FLAGS_BY_PARAMETER = {
    "add": "--add",
    "behind_proxy": "--behind-proxy",
    "certificate": "--certificate",
    "clock": "--clock",
    "cluster": "--cluster",
    "driver": "--driver",
    "duration_s": "--duration",
    "far": "--far",
    "force": "--force",
    "jobs": "--jobs",
    "labelled_manifest": "--labelled",
    "leads": "--lead",
    "method": "--method",
    "other_lr": "--other-lr",
    "path_prefix": "--path-prefix",
    "private_key": "--private-key",
    "proxy_addresses": "--proxy-address",
    "rate_hz": "--rate",
    "replace": "--replace",
    "sensor": "--sensor",
    "sex": "--sex",
    "start_s": "--start",
    "top": "--top",
    "units": "--units",
}


def render_flags(message: str) -> str:
    """Replace the Python parameter names in `message` with their flags."""
    return render_option_names(message, FLAGS_BY_PARAMETER)


def format_error(error: EcgidError) -> str:
    return render_flags(str(error))


def format_json_line(result: Any, **leading_keys: Any) -> str:
    """Serialise `result`, a dataclass or a dict, with `leading_keys` before its own keys."""
    import json

    from ..shared.messages import render_message_fields
    from ..shared.results import to_plain

    data = render_message_fields(to_plain(result), FLAGS_BY_PARAMETER)
    return json.dumps(leading_keys | data, allow_nan=False)


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def print_result(result: Any, text: str, as_json: bool, **leading_keys: Any) -> None:
    """Print `result` as a JSON line if `as_json`, and otherwise print `text`."""
    print(format_json_line(result, **leading_keys) if as_json else render_flags(text), flush=True)


def print_error(error: EcgidError, input_name: str, as_json: bool, **leading_keys: Any) -> None:
    """Print one input's error: as a JSON line on stdout, or as text on stderr."""
    if as_json:
        result = {"error": {"kind": error.kind, "message": str(error)}}
        print(format_json_line(result, input=input_name, **leading_keys), flush=True)
    else:
        print(f"{input_name}: {format_error(error)}", file=sys.stderr)


def print_notice(message: str) -> None:
    """Print `message` on stderr, so that stdout holds only results."""
    print(render_flags(message), file=sys.stderr)


def convert_os_error(error: OSError) -> EcgidError:
    prefix = f"{error.filename}: " if error.filename else ""
    return EcgidError(f"{prefix}{error.strerror or error}")
