"""Describe a fleet's trips, drivers, alerts and policy as text."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ..report.text import describe_alert, describe_trip, format_label
from .acknowledgements import NumberedAlert
from .policy import FleetPolicy
from .ranking import DriverSummary, Totals, TripSummary
from .store import ImportResult, StoredTrip

NO_DRIVER_LABEL = "(no driver)"


def describe_summary(summary: TripSummary | DriverSummary) -> str:
    """Describe a trip or a driver in one line."""
    if isinstance(summary, TripSummary):
        scope = f"trip {summary.id}, {format_start(summary)}" + ", in progress" * summary.is_live
    else:
        scope = f"{summary.trips} trip{'s' * (summary.trips != 1)}"
    return (
        f"{format_driver(summary)}: priority {summary.priority:.1f}"
        f"{', needs a talk' * summary.needs_talk}; {scope}, {summary.hours:.1f} h,"
        f" {summary.coverage:.0%} scored, {summary.alerts_per_hour:.1f} alerts per hour"
        f" ({format_alert_counts(summary)})"
    )


def describe_numbered_alert(numbered: NumberedAlert) -> str:
    return f"alert {numbered.number} ({format_status(numbered)}), {describe_alert(numbered.alert)}"


def describe_stored_trip(trip: StoredTrip) -> str:
    """Describe a trip with its file and numbered alerts. Lines after the first are indented."""
    score = describe_trip(trip.score, map(describe_numbered_alert, trip.alerts))
    return "\n  ".join([describe_summary(trip.summary), f"from {trip.summary.file}", score])


def describe_import(result: ImportResult) -> str:
    trip = f", trip {result.trip}" if result.trip else ""
    return f"{result.outcome}, {result.driver or 'driver unknown'}{trip}"


def summarize_import(results: Sequence[ImportResult], failure_count: int) -> str:
    """Count the outcomes, and point out trips without a driver and names that may be one driver."""
    counts = Counter[str](result.outcome for result in results) + Counter(failed=failure_count)
    lines = [", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()) + "."]
    if any(result.trip and not result.driver for result in results):
        lines.append("Some trips have no driver: import them again with `driver` or a manifest.")
    spellings = defaultdict(set)
    for name in filter(None, (result.driver for result in results)):
        spellings[name.casefold()].add(name)
    lines += (
        f"{' and '.join(sorted(names))} count as different drivers."
        for names in spellings.values()
        if len(names) > 1
    )
    return "\n".join(lines)


def describe_policy(policy: FleetPolicy) -> str:
    weights = ", ".join(f"{kind} {weight:g}" for kind, weight in policy.weights.items())
    lines = [
        f"Switched off: {', '.join(policy.disabled_kinds) or 'nothing'}",
        f"Sensitivity: {policy.sensitivity}",
        f"Minimum speed: {policy.min_speed_kmh:g} km/h",
        f"Weights: {weights}",
        f"Cut-off: priority {policy.cutoff:g}",
    ]
    return "\n".join(lines)


def format_status(numbered: NumberedAlert) -> str:
    return f"{numbered.status}: {numbered.note}" if numbered.note else numbered.status


def format_alert_counts(totals: Totals) -> str:
    counts = (f"{count} {format_label(kind)}" for kind, count in totals.alerts.items() if count)
    return ", ".join(counts) or "none"


def format_driver(summary: TripSummary | DriverSummary) -> str:
    return summary.driver or NO_DRIVER_LABEL


def format_start(trip: TripSummary) -> str:
    return f"{trip.start_time:%Y-%m-%d %H:%M}" if trip.start_time else f"imported {trip.day}"
