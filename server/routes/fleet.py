"""The fleet's lists, trends, policy and follow-up."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, time
from typing import Annotated, Literal

from fastapi import APIRouter, BackgroundTasks, Body, Depends, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from ...driving.fleet import (
    DaySummary,
    DriverSummary,
    FleetPolicy,
    LiveTrip,
    Trends,
    TripFilter,
    TripSummary,
    acknowledge_alert,
    build_fleet_report,
    correct_trip,
    delete_trip,
    list_live_trips,
)
from ...driving.fleet.acknowledgements import AlertStatus
from ...driving.fleet.ranking import Totals, summarize_days, summarize_drivers
from ...driving.fleet.report import build_trip_blocks
from ...driving.results import ALERT_KINDS
from ...driving.streaming.clock import convert_to_local_time
from ...shared.report import render_html, render_pdf
from ...shared.results import to_plain
from ...shared.text_search import SearchQuery
from ...shared.time_parsing import parse_datetime
from ..auth.access import CallerDependency, GuardedRoute, ServiceDependency, configure_access
from ..paging import Limit, Offset, SearchText, build_page_response
from ..responses import build_response
from ..serialization import serialize_blocks
from ..workloads import Workload

router = APIRouter(prefix="/api/fleet", tags=["driving"], route_class=GuardedRoute)

ALERT_KIND_PATTERN = f"^({'|'.join(ALERT_KINDS)})$"


class AcknowledgementBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    status: AlertStatus = Field(description="A false alert leaves the ranking.")
    note: str = ""


class TripCorrectionBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    driver: str | None = None
    clock: str | None = Field(None, description="Local time at 0 s, such as 2026-03-31 22:15.")


@dataclass
class ListQuery:
    """The selection of a list's rows. Unlike a `TripFilter`, it does not change their totals."""

    limit: Limit = None
    offset: Offset = 0
    alert: Annotated[
        str | None, Query(pattern=ALERT_KIND_PATTERN, description="Only rows with this alert.")
    ] = None
    needs_talk: Annotated[bool, Query(description="Only rows that need a talk.")] = False

    def build_response(self, summaries: Iterable[Totals]) -> Response:
        matches = [
            summary
            for summary in summaries
            if (summary.needs_talk or not self.needs_talk)
            and (self.alert is None or summary.alerts[self.alert])
        ]
        return build_page_response(matches[self.offset :][: self.limit], len(matches))


def _build_trip_filter(
    service: ServiceDependency,
    driver: str | None = None,
    since: date | None = None,
    until: date | None = None,
) -> TripFilter:
    service.fleet.delete_expired_trips()
    return TripFilter(driver=driver, since=since, until=until)


TripFilterDependency = Annotated[TripFilter, Depends(_build_trip_filter)]
ListQueryDependency = Annotated[ListQuery, Depends()]


def _search_trips(
    trip_filter: TripFilterDependency,
    service: ServiceDependency,
    search: SearchText = "",
    no_driver: Annotated[bool, Query(description="Only trips whose driver is unknown.")] = False,
) -> list[TripSummary]:
    trips = service.trip_summaries.list_trips(trip_filter)
    if no_driver:
        trips = [trip for trip in trips if trip.driver is None]
    query = SearchQuery(search)
    drivers = {name for name in {trip.driver for trip in trips} if query.matches(name or "")}
    return [trip for trip in trips if trip.driver in drivers]


TripsDependency = Annotated[list[TripSummary], Depends(_search_trips)]


@router.get("/days", **configure_access("operator", response_model=list[DaySummary]))
def list_days(
    trips: TripsDependency, query: ListQueryDependency, service: ServiceDependency
) -> Response:
    """Return each day's totals, latest first. `X-Total-Count` has their number."""
    return query.build_response(summarize_days(trips, service.fleet.get_policy()))


@router.get("/drivers", **configure_access("operator", response_model=list[DriverSummary]))
def list_drivers(
    trips: TripsDependency, query: ListQueryDependency, service: ServiceDependency
) -> Response:
    """Return the drivers, highest priority first. `X-Total-Count` has their number."""
    return query.build_response(summarize_drivers(trips, service.fleet.get_policy()))


@router.get("/trips", **configure_access("operator", response_model=list[TripSummary]))
def list_trips(
    trips: TripsDependency,
    query: ListQueryDependency,
    order: Literal["priority", "latest"] = "priority",
) -> Response:
    """Return the trips, highest priority or latest first. `X-Total-Count` has their number."""
    if order == "latest":
        trips = sorted(trips, key=_get_chronological_key, reverse=True)
    return query.build_response(trips)


def _get_chronological_key(trip: TripSummary) -> tuple[date, time, int]:
    return trip.day, trip.start_time.time() if trip.start_time else time.min, trip.id


@router.get("/trends", **configure_access("operator", response_model=Trends))
def show_trends(trip_filter: TripFilterDependency, service: ServiceDependency) -> Response:
    """Return alert rates by week and by hour of day."""
    return build_response(service.fleet.compute_trends(trip_filter))


@router.get("/live", **configure_access("operator", response_model=list[LiveTrip]))
def list_trips_in_progress(service: ServiceDependency) -> Response:
    """Return the trips in progress, with their latest window and active alerts."""
    return build_response(list_live_trips(service.fleet))


@router.get("/report", **configure_access("operator", workload=Workload.REPORT))
def show_fleet_report(
    trip_filter: TripFilterDependency,
    service: ServiceDependency,
    format: Literal["pdf", "html"] = "pdf",
) -> Response:
    """Return what `ecgid fleet report` writes."""
    report = build_fleet_report(service.fleet, trip_filter)
    headers = {"Content-Disposition": f'attachment; filename="fleet.{format}"'}
    if format == "pdf":
        return Response(render_pdf(report), headers=headers, media_type="application/pdf")
    return Response(render_html(report), headers=headers, media_type="text/html")


@router.get("/policy", **configure_access("operator", response_model=FleetPolicy))
def show_policy(service: ServiceDependency) -> Response:
    """Return the settings of alerts and of the ranking."""
    return build_response(service.fleet.get_policy())


@router.put("/policy", **configure_access("operator", response_model=FleetPolicy))
def set_policy(
    policy: Annotated[FleetPolicy, Body()],
    service: ServiceDependency,
    caller: CallerDependency,
    tasks: BackgroundTasks,
) -> Response:
    """Replace the policy. A setting that is left out takes its default."""
    service.fleet.set_policy(policy, actor=caller.name)
    tasks.add_task(service.trip_summaries.preload)  # the policy invalidates the cache
    return build_response(policy)


@router.get("/trips/{number}", **configure_access("operator", workload=Workload.REPORT))
def show_trip(
    number: int,
    service: ServiceDependency,
    charts: Annotated[bool, Query(description="Include the charts in `timeline`.")] = True,
) -> Response:
    """Return a trip's `summary`, its `score`, its numbered `alerts`, and its `timeline`."""
    service.fleet.delete_expired_trips()
    trip = service.fleet.get_trip(number)
    blocks = build_trip_blocks(trip, include_charts=charts)
    return build_response(to_plain(trip) | {"timeline": serialize_blocks(blocks)})


@router.patch("/trips/{number}", status_code=204, **configure_access("operator"))
def correct_stored_trip(
    number: int, body: TripCorrectionBody, service: ServiceDependency, caller: CallerDependency
) -> None:
    """Correct a trip's driver or clock. Its scores stay as they are."""
    clock = convert_to_local_time(parse_datetime(body.clock)) if body.clock else None
    correct_trip(service.fleet, number, driver=body.driver, clock=clock, actor=caller.name)


@router.delete("/trips/{number}", status_code=204, **configure_access("operator"))
def delete_stored_trip(number: int, service: ServiceDependency, caller: CallerDependency) -> None:
    """Erase a trip."""
    delete_trip(service.fleet, number, actor=caller.name)


@router.put("/trips/{number}/alerts/{alert}", status_code=204, **configure_access("operator"))
def acknowledge_trip_alert(
    number: int,
    alert: int,
    body: AcknowledgementBody,
    service: ServiceDependency,
    caller: CallerDependency,
) -> None:
    """Record that an alert was coached or false, or open it again."""
    acknowledge_alert(service.fleet, number, alert, body.status, body.note, actor=caller.name)


@router.delete("/drivers", **configure_access("operator"))
def delete_driver(driver: str, service: ServiceDependency, caller: CallerDependency) -> Response:
    """Erase a driver's trips, baseline and enrolment, and their name in the audit log."""
    trip_count = service.fleet.delete_driver(driver, actor=caller.name)
    return build_response({"driver": driver, "trips": trip_count})
