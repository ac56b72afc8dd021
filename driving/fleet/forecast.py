"""Forecast the fatigue risk of planned shifts, after each driver's stored trips."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from ...shared.errors import EcgidError
from ...shared.results import format_repr
from ..detectors.fatigue import MAX_CONTINUOUS_DRIVING_H, REST_DUE_RISK, replay_duties
from ..duty import DatedDuty, Duty, Sleep, build_duty, convert_to_hours
from ..results import SCORE_DECIMALS

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from .store import Fleet

FORECAST_STEP = timedelta(minutes=15)
MAX_SHOWN_RISK = REST_DUE_RISK - 0.01  # unless rest is due, so that rounding does not suggest it
MAX_SHIFT_H = 24
MAX_SHIFT_COUNT = 10_000


@dataclass(frozen=True, kw_only=True)
class Shift:
    """A planned period at the wheel.

    Attributes
    ----------
    driver : str
        The driver's name, which need not be in the fleet.
    start, end : datetime
        Local date and time, at most 24 h apart. A time zone is ignored.
    sleep : Sleep
        The last sleep before it.
    """

    driver: str
    start: datetime
    end: datetime
    sleep: Sleep = field(default_factory=Sleep)

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", self.start.replace(tzinfo=None))
        object.__setattr__(self, "end", self.end.replace(tzinfo=None))
        if not timedelta(0) < self.end - self.start <= timedelta(hours=MAX_SHIFT_H):
            raise EcgidError(
                f"A shift must end within {MAX_SHIFT_H} h after its start, got {self.start} to"
                f" {self.end}."
            )


@dataclass(frozen=True)
class RiskPoint:
    """The forecast at one time.

    Attributes
    ----------
    time : datetime
        Local date and time.
    fatigue_risk : float
        Risk from 0 to 1, as in `WindowScore`.
    """

    time: datetime
    fatigue_risk: float


@dataclass(frozen=True, kw_only=True)
class ShiftForecast:
    """The fatigue risk over one shift, if the driver takes each break that is due.

    Attributes
    ----------
    driver : str
        The driver's name.
    start, end : datetime
        Local bounds of the shift.
    peak_risk : float
        The highest risk, from 0 to 1.
    rest_due : datetime or None
        The first point with a risk of 0.75 or more, which a short break does not lower.
    break_due : datetime or None
        When continuous driving reaches 4.5 h, if within the shift.
    reason : str or None
        The cause of the risk at `rest_due`.
    note : str
        The sleep and the earlier driving that were assumed.
    points : tuple of RiskPoint
        The risk every 15 minutes, and at the end.
    """

    driver: str
    start: datetime
    end: datetime
    peak_risk: float
    rest_due: datetime | None
    break_due: datetime | None
    reason: str | None
    note: str
    points: tuple[RiskPoint, ...]

    def __repr__(self) -> str:
        return format_repr(self, "driver", "start", "end", "peak_risk", "rest_due")

    def to_frame(self) -> pd.DataFrame:
        """Convert the points to a table.

        Returns
        -------
        pandas.DataFrame
            The columns `time` and `fatigue_risk`.
        """
        import pandas as pd

        return pd.DataFrame(map(vars, self.points))

    def plot(self) -> Figure:
        """Plot the risk over the shift.

        Returns
        -------
        matplotlib.figure.Figure
            One panel, with a line at the threshold of `rest_due`.
        """
        from matplotlib.dates import DateFormatter
        from matplotlib.figure import Figure

        figure = Figure(figsize=(8, 3), layout="constrained")
        axes = figure.subplots()
        axes.plot("time", "fatigue_risk", data=self.to_frame())
        axes.axhline(REST_DUE_RISK, color="grey", linestyle="--")
        axes.set(ylim=(0, 1.02), xlabel="Local time", ylabel="Fatigue risk")
        axes.xaxis.set_major_formatter(DateFormatter("%H:%M"))
        return figure


def forecast_fatigue(shifts: Iterable[Shift], fleet: Fleet | None = None) -> list[ShiftForecast]:
    """Forecast each shift. A driver's earlier shifts carry over, as trips do.

    Parameters
    ----------
    shifts : iterable of Shift
        At most 10,000, such as the result of `read_roster`.
    fleet : Fleet, optional
        The source of the drivers' stored trips.

    Returns
    -------
    list of ShiftForecast
        In order of start time.

    Raises
    ------
    EcgidError
        If there are too many shifts, or two of one driver overlap.
    """
    shifts = sorted(shifts, key=lambda shift: shift.start)
    if len(shifts) > MAX_SHIFT_COUNT:
        raise EcgidError(f"A roster may have {MAX_SHIFT_COUNT:,} shifts, got {len(shifts):,}.")
    duties = {
        driver: list(fleet.get_driver_profile(driver).list_duties()) if fleet else []
        for driver in {shift.driver for shift in shifts}
    }
    previous_ends: dict[str, datetime] = {}
    forecasts = []
    for shift in shifts:
        if shift.start < previous_ends.get(shift.driver, datetime.min):
            raise EcgidError(f"Two shifts of {shift.driver} overlap at {shift.start}.")
        previous_ends[shift.driver] = shift.end
        duty = build_duty(((0, (shift.end - shift.start).total_seconds()),), shift.sleep)
        forecasts.append(_forecast_shift(shift, duty, duties[shift.driver]))
        duties[shift.driver].append(DatedDuty(shift.start, duty))
    return forecasts


def describe_forecast(forecast: ShiftForecast) -> str:
    """Summarize a forecast. Lines after the first are indented."""
    peak_risk = forecast.peak_risk if forecast.rest_due else min(forecast.peak_risk, MAX_SHOWN_RISK)
    lines = [
        f"{forecast.driver}, {forecast.start:%Y-%m-%d %H:%M} to {forecast.end:%H:%M}: highest"
        f" fatigue risk {peak_risk:.2f}"
    ]
    if forecast.rest_due:
        lines.append(f"Rest is due from {forecast.rest_due:%H:%M}. {forecast.reason}")
    if forecast.break_due:
        lines.append(f"Plan a break by {forecast.break_due:%H:%M}.")
    return "\n  ".join([*lines, forecast.note])


def _forecast_shift(shift: Shift, duty: Duty, earlier_duties: list[DatedDuty]) -> ShiftForecast:
    initial_state = replay_duties(earlier_duties, convert_to_hours(shift.start), duty)
    step_count = -((shift.start - shift.end) // FORECAST_STEP)
    points = []
    rest_due = None
    reason = None
    for time in [*(shift.start + FORECAST_STEP * index for index in range(step_count)), shift.end]:
        state = replace(initial_state.drive_until(convert_to_hours(time)), continuous_h=0.0)
        estimate = state.estimate_risk()
        points.append(RiskPoint(time, round(estimate.risk, SCORE_DECIMALS)))
        if not rest_due and estimate.risk >= REST_DUE_RISK:
            rest_due = time
            reason = state.describe_cause(estimate.cause)
    remaining_h = max(MAX_CONTINUOUS_DRIVING_H - initial_state.continuous_h, 0)
    break_due = shift.start + timedelta(minutes=round(60 * remaining_h))
    return ShiftForecast(
        driver=shift.driver,
        start=shift.start,
        end=shift.end,
        peak_risk=max(point.fatigue_risk for point in points),
        rest_due=rest_due,
        break_due=break_due if break_due < shift.end else None,
        reason=reason,
        note=initial_state.describe_assumptions(),
        points=tuple(points),
    )
