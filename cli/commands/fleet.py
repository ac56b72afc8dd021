"""Import, rank, follow up and report the trips of many drivers."""

from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...shared.errors import EcgidError
from .. import fleet_forecast, fleet_operations
from ..batch_runner import InputOptions
from ..destinations import OverwriteOption, check_overwrite
from ..exit_status import ExitStatus, get_error_status
from ..fleet_operations import TripArgument
from ..options import add_batch_options
from ..output import JsonOption, print_error, print_notice, print_result, render_flags
from ..prompts import YesOption, require_confirmation
from ..store import DbOption, open_fleet

if TYPE_CHECKING:
    from ...driving.fleet import DriverSummary, TripFilter, TripSummary

app = typer.Typer()
app.add_typer(fleet_operations.app)
app.add_typer(fleet_forecast.app)

DriverOption = Annotated[str | None, typer.Option(metavar="ID", help="Only this driver's trips.")]
DayOption = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Only trips on this day: a date, today or yesterday."),
]
SinceOption = Annotated[
    str | None, typer.Option(metavar="DATE", help="Only trips on or after this day.")
]
UntilOption = Annotated[
    str | None, typer.Option(metavar="DATE", help="Only trips on or before this day.")
]
RELATIVE_DAYS = {"today": timedelta(0), "yesterday": timedelta(-1)}


@app.command("import")
@add_batch_options
def import_trip_files(
    inputs: InputOptions,
    source: Annotated[
        Path,
        typer.Argument(
            metavar="DIRECTORY_OR_MANIFEST",
            help="A directory with a subdirectory for each driver, a CSV of driver,file rows,"
            " or a recording of --driver.",
        ),
    ],
    driver: Annotated[
        str | None,
        typer.Option(metavar="ID", help="The driver of all trips that no manifest lists."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Rescore trips that are already stored.")
    ] = False,
    db: DbOption = None,
) -> ExitStatus:
    """Score and store trips.

    The import is idempotent: run it again to add new files or to resume.
    """
    from ...driving.fleet import find_trips, import_trips
    from ...driving.fleet.descriptions import describe_import, summarize_import
    from ...shared.execution.dask_pool import WorkerPool

    trip_files = find_trips(source, driver)
    exit_status = ExitStatus.OK
    successes = []
    with open_fleet(db) as fleet, WorkerPool(inputs.workers) as pool:
        mapper = pool.map if inputs.workers else map
        results = import_trips(
            fleet, trip_files, inputs.read_options, replace=replace, mapper=mapper
        )
        for trip_file, result in results:
            if isinstance(result, EcgidError):
                print_error(result, trip_file.file, inputs.as_json)
                exit_status = max(exit_status, get_error_status(result))
            else:
                text = f"{trip_file.file}: {describe_import(result)}"
                successes.append(result)
                print_result(result, text, inputs.as_json, input=trip_file.file)
    print_notice(render_flags(summarize_import(successes, len(trip_files) - len(successes))))
    return exit_status


@app.command("drivers")
def list_drivers(
    day: DayOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    db: DbOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the drivers, highest priority first."""
    with open_fleet(db) as fleet:
        _print_summaries(fleet.list_drivers(_parse_trip_filter(None, day, since, until)), as_json)


@app.command("trips")
def list_trips(
    driver: DriverOption = None,
    day: DayOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    db: DbOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the trips, highest priority first."""
    with open_fleet(db) as fleet:
        _print_summaries(fleet.list_trips(_parse_trip_filter(driver, day, since, until)), as_json)


@app.command("show")
def show_trip(
    trip_id: TripArgument,
    db: DbOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show one trip's scores and alerts."""
    from ...driving.fleet.descriptions import describe_stored_trip

    with open_fleet(db) as fleet:
        trip = fleet.get_trip(trip_id)
    print_result(trip, describe_stored_trip(trip), as_json)


@app.command("export")
def export_table(
    file: Annotated[Path, typer.Argument(metavar="CSV", help="The .csv file to write.")],
    rows: Annotated[
        Literal["trips", "drivers", "alerts", "windows"],
        typer.Option(help="What each row represents."),
    ] = "trips",
    driver: DriverOption = None,
    day: DayOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    overwrite: OverwriteOption = False,
    db: DbOption = None,
) -> None:
    """Write a CSV table that is safe to open in a spreadsheet."""
    from ...driving.fleet import export_csv

    if file.suffix.lower() != ".csv":
        raise EcgidError(f"The file name must end in .csv, got {file}.")
    check_overwrite(file, (), overwrite, "file name")
    with open_fleet(db) as fleet:
        export_csv(fleet, file, rows, _parse_trip_filter(driver, day, since, until))
    print(f"Wrote {file}.")


@app.command("report")
def write_fleet_report(
    file: Annotated[
        Path, typer.Argument(metavar="HTML_OR_PDF", help="The .html or .pdf file to write.")
    ],
    driver: DriverOption = None,
    day: DayOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    overwrite: OverwriteOption = False,
    db: DbOption = None,
) -> None:
    """Write an offline report with the ranking, trends, and the trips that need attention."""
    from ...driving.fleet import build_fleet_report
    from ...shared.report import check_report_path, write_report

    check_report_path(file)
    check_overwrite(file, (), overwrite, "file name")
    with open_fleet(db) as fleet:
        write_report(build_fleet_report(fleet, _parse_trip_filter(driver, day, since, until)), file)
    print(f"Wrote {file}.")


@app.command("retention")
def configure_retention(
    days: Annotated[int | None, typer.Argument(help="The retention period to set.")] = None,
    forever: Annotated[bool, typer.Option("--forever", help="Keep trips indefinitely.")] = False,
    yes: YesOption = False,
    db: DbOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show or set the retention period. Older trips are erased, now and from now on."""
    if days is not None:
        if forever:
            raise EcgidError("Pass either DAYS or --forever.")
        require_confirmation(f"Erase all trips older than {days} days, now and from now on?", yes)
    with open_fleet(db) as fleet:
        erased_count = fleet.set_retention(days) if forever or days is not None else 0
        days = fleet.get_retention_days()
    period = f"for {days} days" if days else "indefinitely"
    text = f"Trips are kept {period}" + (f"; {erased_count} erased now." if erased_count else ".")
    print_result({"days": days, "erased": erased_count}, text, as_json)


@app.command("delete")
def delete_driver(
    driver: Annotated[str, typer.Argument(metavar="DRIVER", help="The driver's ID.")],
    yes: YesOption = False,
    db: DbOption = None,
    as_json: JsonOption = False,
) -> None:
    """Erase a driver's trips, baseline and enrolment, and their name in the audit log."""
    require_confirmation(f"Delete {driver} with all their trips and their enrolment?", yes)
    with open_fleet(db) as fleet:
        trip_count = fleet.delete_driver(driver)
    text = f"{driver}: deleted, with {trip_count} trips"
    print_result({"driver": driver, "trips": trip_count}, text, as_json)


def _parse_trip_filter(
    driver: str | None, day: str | None, since: str | None, until: str | None
) -> TripFilter:
    from ...driving.fleet import TripFilter

    if day and (since or until):
        raise EcgidError("Pass either --day, or --since and --until.")
    first_day = _parse_day(day or since)
    last_day = _parse_day(day or until)
    if first_day and last_day and first_day > last_day:
        raise EcgidError(f"--since must not be after --until, got {first_day} and {last_day}.")
    return TripFilter(driver=driver, since=first_day, until=last_day)


def _parse_day(text: str | None) -> date | None:
    from ...shared.time_parsing import parse_date

    if not text:
        return None
    offset = RELATIVE_DAYS.get(text.lower())
    return parse_date(text) if offset is None else date.today() + offset


def _print_summaries(summaries: Sequence[DriverSummary | TripSummary], as_json: bool) -> None:
    from ...driving.fleet.descriptions import describe_summary

    for summary in summaries:
        print_result(summary, describe_summary(summary), as_json)
    if not summaries:
        print_notice("No trip is stored, or none matches the driver and days.")
