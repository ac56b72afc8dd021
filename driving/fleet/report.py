"""The manager's report: a summary page with trends, and then the trips that need attention."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np

from ...shared.report import (
    Block,
    ChartSeries,
    Facts,
    Heading,
    LinePanel,
    Report,
    ReportFigure,
    Table,
    Text,
    TimeAxis,
    draw_chart,
)
from ..report.charts import build_alert_panel, build_score_panel, build_time_axis
from ..report.text import BASELINE_DESCRIPTIONS, format_elapsed_time, format_label
from ..streaming.clock import DAY_S
from .descriptions import format_alert_counts, format_driver, format_start, format_status
from .policy import FleetPolicy
from .ranking import DriverSummary, Totals, sum_totals, summarize_drivers
from .store import ALL_TRIPS, Fleet, StoredTrip, TripFilter
from .trends import Trends

TITLE = "Fleet report"
DISCLAIMER = (
    "Alerts are reasons to talk, not findings. Few alerts are no proof of fitness to drive."
)
IDENTITY_DESCRIPTIONS = {
    "verified": "recognised",
    "changed": "driver changed",
    "not_checked": "not checked",
}
TOTALS_HEADER = ("Trips", "Hours", "Scored", "Alerts per hour", "Priority")
PANEL_HEIGHT_MM = 25
MAX_DRIVER_ROWS = 10
MAX_WEEK_ROWS = 6
MAX_DETAILED_TRIPS = 6


def build_fleet_report(fleet: Fleet, trip_filter: TripFilter = ALL_TRIPS) -> Report:
    """Build a summary page, followed by the six trips that most need attention.

    Parameters
    ----------
    fleet : Fleet
        The source.
    trip_filter : TripFilter
        The trips to include.

    Returns
    -------
    Report
        For `ecgid.shared.report.write_report`.
    """
    trips = fleet.list_trips(trip_filter)
    if not trips:
        return Report(TITLE, [Text("There are no trips.")])
    policy = fleet.get_policy()
    drivers = summarize_drivers(trips, policy)
    totals = sum_totals(trips, policy)
    days = sorted({trip.day for trip in trips})
    period = f"{days[0]} to {days[-1]}" if len(days) > 1 else f"{days[0]}"
    flagged_trips = [trip for trip in trips if trip.needs_talk]
    facts = [
        ("Days", period),
        ("Driving", f"{len(trips):,} trips, {totals.hours:,.1f} h, {totals.coverage:.0%} scored"),
        ("Alerts", f"{format_alert_counts(totals)}; {totals.open_alerts:,} open"),
    ]
    blocks: list[Block] = [
        Facts(facts),
        *_build_driver_blocks(drivers, policy),
        *_build_trend_blocks(fleet.compute_trends(trip_filter)),
        Text(_describe_flagged_trips(len(flagged_trips))),
    ]
    for summary in flagged_trips[:MAX_DETAILED_TRIPS]:
        blocks += build_trip_blocks(fleet.get_trip(summary.id))
    return Report(TITLE, blocks, period)


def _build_driver_blocks(drivers: Sequence[DriverSummary], policy: FleetPolicy) -> Iterator[Block]:
    if names := [format_driver(driver) for driver in drivers if driver.alerts["needs_help"]]:
        yield Text(f"May have needed urgent help: {', '.join(names)}.", urgent=True)
    yield Heading("Drivers by priority")
    talk_count = sum(driver.needs_talk for driver in drivers)
    yield Text(
        f"Drivers who need a talk: {talk_count:,} of {len(drivers):,}. The cut-off is a priority"
        f" of {policy.cutoff:g} points per hour. {DISCLAIMER}"
    )
    listed_drivers = sorted(drivers, key=lambda driver: not driver.needs_talk)[:MAX_DRIVER_ROWS]
    rows = [
        (
            format_driver(driver),
            *_format_totals(driver, driver.trips),
            "yes" if driver.needs_talk else "no",
            format_alert_counts(driver),
        )
        for driver in listed_drivers
    ]
    yield Table(("Driver", *TOTALS_HEADER, "Talk", "Alerts"), rows)


def _build_trend_blocks(trends: Trends) -> Iterator[Block]:
    yield Heading("Trends")
    rows = [
        (f"{week.monday}", *_format_totals(week, week.trips), format_alert_counts(week))
        for week in trends.weeks[-MAX_WEEK_ROWS:]
    ]
    yield Table(("Week from", *TOTALS_HEADER, "Alerts"), rows)
    rates = np.array([hour.alerts_per_hour for hour in trends.hours_of_day], float)
    if np.isfinite(rates).any():
        edges_s = np.linspace(0, DAY_S - 1, len(rates) + 1)
        steps = ChartSeries("Alerts per hour", np.repeat(edges_s, 2)[1:-1], np.repeat(rates, 2))
        panel = LinePanel(
            [steps], "Alerts per hour", (0, max(np.nanmax(rates), 1)), PANEL_HEIGHT_MM
        )
        chart = draw_chart(TimeAxis(0, DAY_S - 1, datetime(2000, 1, 1)), panel)
        yield ReportFigure(chart, "By hour of day, where there was driving")


def _describe_flagged_trips(trip_count: int) -> str:
    if trip_count > MAX_DETAILED_TRIPS:
        return f"{trip_count:,} trips need attention. The first {MAX_DETAILED_TRIPS} follow."
    return "The trips that need attention follow." if trip_count else "No trip needs attention."


def build_trip_blocks(trip: StoredTrip, *, include_charts: bool = True) -> Iterator[Block]:
    """Yield one trip's heading, facts, charts and alert table."""
    summary = trip.summary
    score = trip.score
    yield Heading(f"{format_driver(summary)}, {format_start(summary)} (trip {summary.id})")
    yield Facts(
        [
            ("Length", format_elapsed_time(score.end_s - score.start_s)),
            ("Signal coverage", f"{summary.coverage:.0%}"),
            ("Priority", f"{summary.priority:.1f}"),
            ("Identity", IDENTITY_DESCRIPTIONS[score.identity]),
            ("Scored against", BASELINE_DESCRIPTIONS[score.baseline]),
        ]
    )
    axis = build_time_axis(score)
    if include_charts:
        yield ReportFigure(draw_chart(axis, build_score_panel(score, PANEL_HEIGHT_MM)))
        yield ReportFigure(draw_chart(axis, build_alert_panel(score)))
    if score.alerts:
        rows = [
            (
                axis.format_time(numbered.alert.start_s),
                axis.format_time(numbered.alert.end_s or score.end_s),
                format_label(numbered.alert.kind),
                numbered.alert.reason,
                format_status(numbered),
            )
            for numbered in trip.alerts
        ]
        yield Table(("From", "To", "Alert", "Reason", "Follow-up"), rows)


def _format_totals(totals: Totals, trip_count: int) -> tuple[str, ...]:
    return (
        f"{trip_count:,}",
        f"{totals.hours:,.1f}",
        f"{totals.coverage:.0%}",
        f"{totals.alerts_per_hour:.1f}",
        f"{totals.priority:.1f}",
    )
