"""The fatigue forecast for a roster, or for one shift."""

from contextlib import closing
from datetime import datetime, time
from typing import Annotated

from fastapi import APIRouter, File, Query, Response, UploadFile
from pydantic import Field, NaiveDatetime

from ...driving import Sleep
from ...driving.fleet.forecast import Shift, ShiftForecast, forecast_fatigue
from ...driving.fleet.roster import read_roster
from ...shared.database import validate_name
from ..auth.access import GuardedRoute, ServiceDependency, configure_access
from ..responses import build_response
from ..uploads import UploadDirectory

router = APIRouter(prefix="/api", tags=["driving"], route_class=GuardedRoute)

# The bounds keep the forecast's date arithmetic from overflowing.
ShiftTime = Annotated[NaiveDatetime, Field(gt=datetime(1900, 1, 1), lt=datetime(9999, 1, 1))]


@router.post("/fleet/forecast", **configure_access("operator", response_model=list[ShiftForecast]))
def forecast_roster(
    file: Annotated[
        UploadFile, File(description="A table of driver, start, end, and optionally woke, slept_h.")
    ],
    service: ServiceDependency,
) -> Response:
    """Return what `ecgid fleet forecast --json` prints, as one list."""
    with closing(UploadDirectory([file])) as directory:
        (path,) = directory.files
        shifts = read_roster(path)
    return build_response(forecast_fatigue(shifts, service.fleet))


@router.get("/fleet/forecast", **configure_access("operator", response_model=ShiftForecast))
def forecast_shift(
    driver: str,
    start: ShiftTime,
    end: ShiftTime,
    service: ServiceDependency,
    woke: Annotated[time | None, Query(description="Time at which the last sleep ends.")] = None,
    slept: Annotated[float | None, Query(description="Its duration, in hours.")] = None,
) -> Response:
    """Forecast one shift, in the driver's local time, after their stored trips."""
    shift = Shift(driver=validate_name(driver), start=start, end=end, sleep=Sleep(woke, slept))
    (forecast,) = forecast_fatigue([shift], service.fleet)
    return build_response(forecast)
