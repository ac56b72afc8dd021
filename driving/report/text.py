"""Describe a trip, a window or an alert as text."""

from collections.abc import Iterable

from ..results import DRIVER_STATES, Alert, TripScore, WindowScore

BASELINE_DESCRIPTIONS = {
    "recording": "the driver's baseline",
    "earlier_trips": "the driver's earlier trips",
    "this_trip": "its own first minutes",
}
NO_ALERT_MESSAGE = "No alert, which is no proof of fitness to drive."


def describe_trip(trip: TripScore, alert_lines: Iterable[str] | None = None) -> str:
    """Summarize coverage, scores, alerts and notes. Lines after the first are indented."""
    lines = [
        f"{format_elapsed_time(trip.end_s - trip.start_s)}, {trip.coverage:.0%} scored against "
        + BASELINE_DESCRIPTIONS[trip.baseline]
        + ("; the driver was recognised" if trip.identity == "verified" else "")
    ]
    for state in DRIVER_STATES:
        scores = [score for window in trip.windows if (score := getattr(window, state)) is not None]
        if scores:
            lines.append(
                f"{state}: mean {sum(scores) / len(scores):.2f}, highest {max(scores):.2f}"
            )
        else:
            lines.append(f"{state}: unknown")
    if trip.windows:
        max_risk = max(window.fatigue_risk for window in trip.windows)
        lines.append(f"fatigue risk: highest {max_risk:.2f}")
    lines += [*(alert_lines or map(describe_alert, trip.alerts))] or [NO_ALERT_MESSAGE]
    return "\n  ".join([*lines, *trip.notes])


def describe_alert(alert: Alert) -> str:
    end_text = "" if alert.end_s is None else f" to {format_elapsed_time(alert.end_s)}"
    position = "" if alert.lat is None else f" (at {alert.lat:.5f}, {alert.lon:.5f})"
    return f"{format_elapsed_time(alert.start_s)}{end_text} {alert.kind}: {alert.reason}{position}"


def describe_window(window: WindowScore) -> str:
    scores = ((state, getattr(window, state)) for state in DRIVER_STATES)
    text = ", ".join(f"{state} {score:.2f}" for state, score in scores if score is not None)
    return f"{format_elapsed_time(window.end_s)} {text or 'unknown'}"


def format_elapsed_time(time_s: float) -> str:
    """Format seconds as h:mm:ss."""
    minutes, seconds = divmod(round(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def format_label(name: str) -> str:
    """Convert a score's or an alert kind's name to a label."""
    return name.replace("_", " ")
