"""The entry point of the `ecgid` command."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer
from typer.core import TyperGroup

from ..shared.errors import EcgidError
from .exit_status import get_error_status
from .groups import TYPER_SETTINGS, LazyCommandGroup
from .output import convert_os_error, format_error
from .streams import tolerate_closed_pipes


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print("ecgid", version("ecgid"))
        raise typer.Exit


def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Declare the top-level options, which Typer reads from this signature."""


def build_root_command() -> TyperGroup:
    """Build the root of the command tree."""
    app = typer.Typer(cls=LazyCommandGroup, callback=_declare_global_options, **TYPER_SETTINGS)
    return typer.main.get_group(app)


def main(arguments: list[str] | None = None) -> None:
    """Run the command in `arguments` (default: `sys.argv[1:]`), then raise `SystemExit`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # its encoding may not cover a file or person name
            stream.reconfigure(errors="backslashreplace")
    with tolerate_closed_pipes():
        try:
            build_root_command().main(arguments, "ecgid")
        except (EcgidError, OSError) as cause:
            error = convert_os_error(cause) if isinstance(cause, OSError) else cause
            print(f"ecgid: {format_error(error)}", file=sys.stderr)
            sys.exit(int(get_error_status(error)))


def _skip_final_collection() -> None:
    if "torch" not in sys.modules:  # its extensions report uncollected objects as leaks
        gc.freeze()


def run() -> None:
    """Run `main` as a program, without the garbage collections that cost 20% of a short run."""
    # Heads parallelise over chunks, and OpenBLAS's idle threads would spin on the same cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    atexit.register(_skip_final_collection)
    main()
