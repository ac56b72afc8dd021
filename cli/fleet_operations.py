"""The `ecgid fleet` commands for the policy, live trips and follow-up."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import typer

from ..shared.errors import EcgidError
from .output import JsonOption, print_notice, print_result
from .prompts import YesOption, require_confirmation
from .store import DbOption, open_fleet

app = typer.Typer()

TripArgument = Annotated[
    int, typer.Argument(metavar="TRIP", help="A trip ID from `ecgid fleet trips`.")
]


@app.command("policy")
def configure_policy(
    disable: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="Switch an alert off; repeatable.")
    ] = None,
    enable: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="Switch an alert on; repeatable.")
    ] = None,
    sensitivity: Annotated[
        Literal["low", "normal", "high"] | None,
        typer.Option(case_sensitive=False, help="Of drowsiness, stress and distraction alerts."),
    ] = None,
    min_speed: Annotated[
        float | None,
        typer.Option(metavar="KMH", min=0, help="No drowsiness or distraction alert below it."),
    ] = None,
    weight: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND=POINTS", help="An alert's weight in the ranking; repeatable."),
    ] = None,
    cutoff: Annotated[
        float | None, typer.Option(metavar="PRIORITY", help="Below it, nobody needs a talk.")
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Start from the default policy.")] = False,
    db: DbOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show or change which alerts are raised, and how they rank drivers."""
    from ..driving.fleet import FleetPolicy
    from ..driving.fleet.descriptions import describe_policy

    enabled_kinds = FleetPolicy(
        disabled_kinds=_parse_kinds(enable)
    ).disabled_kinds  # validates them
    values = {"sensitivity": sensitivity, "min_speed_kmh": min_speed, "cutoff": cutoff}
    changes: dict[str, Any] = {name: value for name, value in values.items() if value is not None}
    with open_fleet(db) as fleet:
        stored_policy = fleet.get_policy()
        policy = FleetPolicy() if reset else stored_policy
        policy = replace(
            policy,
            disabled_kinds=tuple(
                {*policy.disabled_kinds, *_parse_kinds(disable)} - {*enabled_kinds}
            ),
            weights={**policy.weights, **dict(map(_parse_weight, weight or ()))},
            **changes,
        )
        if policy != stored_policy:
            fleet.set_policy(policy)
    print_result(policy, describe_policy(policy), as_json)


@app.command("live")
def list_trips_in_progress(db: DbOption = None, as_json: JsonOption = False) -> None:
    """List the trips in progress, with their active alerts."""
    from ..driving.fleet import list_live_trips
    from ..driving.fleet.descriptions import describe_summary
    from ..driving.report.text import describe_alert

    with open_fleet(db) as fleet:
        trips = list_live_trips(fleet)
    for trip in trips:
        lines = [describe_summary(trip.summary), *map(describe_alert, trip.active_alerts)]
        print_result(trip, "\n  ".join(lines), as_json)
    if not trips:
        print_notice("No trip is in progress.")


@app.command("acknowledge")
def acknowledge_trip_alert(
    trip_id: TripArgument,
    alert_number: Annotated[
        int, typer.Argument(metavar="ALERT", help="The alert's number in `ecgid fleet show`.")
    ],
    status: Annotated[
        Literal["coached", "false", "open"],
        typer.Option("--as", case_sensitive=False, help="A false alert leaves the ranking."),
    ],
    note: Annotated[str, typer.Option(metavar="TEXT", help="A comment to store with it.")] = "",
    db: DbOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record that an alert was coached or false, or open it again."""
    from ..driving.fleet import acknowledge_alert
    from ..driving.fleet.descriptions import describe_numbered_alert

    with open_fleet(db) as fleet:
        acknowledge_alert(fleet, trip_id, alert_number, status, note)
        alert = fleet.get_trip(trip_id).alerts[alert_number - 1]
    print_result(alert, describe_numbered_alert(alert), as_json, trip=trip_id)


@app.command("correct")
def correct_stored_trip(
    trip_id: TripArgument,
    driver: Annotated[str | None, typer.Option(metavar="ID", help="The correct driver.")] = None,
    clock: Annotated[
        str | None, typer.Option(metavar="TIME", help="The correct local date and time at 0 s.")
    ] = None,
    db: DbOption = None,
    as_json: JsonOption = False,
) -> None:
    """Correct a trip's driver or clock. Its scores stay as they are."""
    from ..driving.fleet import correct_trip
    from ..driving.fleet.descriptions import describe_summary
    from ..driving.streaming.clock import convert_to_local_time
    from ..shared.time_parsing import parse_datetime

    with open_fleet(db) as fleet:
        start_time = convert_to_local_time(parse_datetime(clock)) if clock else None
        correct_trip(fleet, trip_id, driver=driver, clock=start_time)
        summary = fleet.get_trip(trip_id).summary
    print_result(summary, describe_summary(summary), as_json)


@app.command("delete-trip")
def delete_stored_trip(
    trip_id: TripArgument, yes: YesOption = False, db: DbOption = None, as_json: JsonOption = False
) -> None:
    """Erase one trip. Only `fleet import --replace` imports it again."""
    from ..driving.fleet import delete_trip

    require_confirmation(f"Delete trip {trip_id}?", yes)
    with open_fleet(db) as fleet:
        delete_trip(fleet, trip_id)
    print_result({"trip": trip_id}, f"Trip {trip_id} is deleted.", as_json)


def _normalize_kind(text: str) -> str:
    """Accept a kind as lists and reports show it too, such as `Rest due`."""
    return "_".join(text.lower().replace("-", " ").split())


def _parse_kinds(texts: list[str] | None) -> tuple[str, ...]:
    return tuple(map(_normalize_kind, texts or ()))


def _parse_weight(text: str) -> tuple[str, float]:
    kind, _, points = text.partition("=")
    try:
        return _normalize_kind(kind), float(points)
    except ValueError:
        raise EcgidError(
            f"--weight must read KIND=POINTS, such as stress=2, got {text!r}."
        ) from None
