"""Draw a recording on ECG paper, as a time-frequency representation or as a chart."""

import math

import numpy as np

from ...analysis import Analysis, analyse
from ...errors import EcgidError
from ...recording import Recording
from ...signal.leads import sort_leads
from ..charts import draw_chart
from ..drawing import GREEN, Drawing, stack_drawings
from ..panels import ChartSeries, LinePanel, Panel, TimelinePanel
from ..paper import PaperMarker, draw_ecg_paper, read_paper_traces
from ..time_axis import TimeAxis
from .time_frequency import TIME_FREQUENCY_VIEWS, draw_time_frequency

VIEWS = ("paper", "raw", *TIME_FREQUENCY_VIEWS)
STRIP_S = 10
MIN_STRIP_S = 3
MAX_SINGLE_STRIP_S = 12
DEFAULT_ROW_COUNT = 6
MAX_ROW_COUNT = 64
DETECTOR_CONTEXT_S = 15  # analysed beyond the last strip


def draw_recording(
    recording: Recording, view: str = "paper", duration_s: float | None = None
) -> Drawing:
    """Draw the start of an ECG or a PPG, or all of an interval or heart-rate recording.

    Parameters
    ----------
    recording : Recording
        The recording to draw.
    view : str
        One of `VIEWS`: filtered ECG paper, unfiltered ECG paper ("raw"), or a front end's output.
    duration_s : float, optional
        The seconds of waveform to draw. By default, as many as fill a page.

    Returns
    -------
    Drawing
        Strips of 10 s from top to bottom, or a chart if the recording has no samples.

    Raises
    ------
    EcgidError
        If `view` is unknown or needs a waveform, or if `duration_s` needs more than 64 rows.
    """
    if view not in VIEWS:
        raise EcgidError(f"view must be one of {', '.join(VIEWS)}, got '{view}'.")
    if not recording.has_samples and view == "paper":
        return _draw_rate_chart(analyse(recording))
    if view in TIME_FREQUENCY_VIEWS or not recording.has_samples:
        recording.require_kind(f"the {view} view", "waveform")
    recording = sort_leads(recording)
    ranges_s = _split_strips(recording, duration_s)
    if view in TIME_FREQUENCY_VIEWS:
        strips = [draw_time_frequency(recording, view, *range_s) for range_s in ranges_s]
    else:
        _, end_s = ranges_s[-1]
        analysis = analyse(recording.crop(recording.start_s, end_s + DETECTOR_CONTEXT_S))
        strips = [_draw_strip(analysis, *range_s, filtered=view == "paper") for range_s in ranges_s]
    return stack_drawings(strips)


def _split_strips(recording: Recording, duration_s: float | None) -> list[tuple[float, float]]:
    """Return the start and end of each strip, in seconds."""
    lead_count = len(recording.leads)
    start_s = recording.start_s
    if not duration_s:
        page_s = STRIP_S * max(DEFAULT_ROW_COUNT // lead_count, 1)
        duration_s = math.inf if recording.duration_s <= MAX_SINGLE_STRIP_S else page_s
    duration_s = min(duration_s, recording.duration_s)
    if duration_s <= MAX_SINGLE_STRIP_S:
        return [(start_s, start_s + max(duration_s, MIN_STRIP_S))]
    strip_count = math.ceil(duration_s / STRIP_S - 0.01)
    if strip_count * lead_count > MAX_ROW_COUNT:
        max_duration_s = STRIP_S * max(MAX_ROW_COUNT // lead_count, 1)
        raise EcgidError(
            f"One plot holds at most {max_duration_s} s of these leads, got {duration_s:g} s; "
            "reduce `duration_s`, or select fewer with `leads`."
        )
    return [
        (start_s + STRIP_S * index, start_s + STRIP_S * (index + 1)) for index in range(strip_count)
    ]


def _draw_strip(analysis: Analysis, start_s: float, end_s: float, *, filtered: bool) -> Drawing:
    """Draw one strip, with its beats marked and its unusable spans shaded."""
    spans = [span for span in analysis.unusable if span.end_s > start_s and span.start_s < end_s]
    notes = [f"From {start_s:.1f} s", "marks are beats"]
    if spans:
        notes.append(f"shaded: {', '.join(sorted({span.kind for span in spans}))}")
    if not filtered:
        notes.append("unfiltered")
    traces = read_paper_traces(analysis.recording, start_s, end_s, filtered=filtered)
    beat_times_s = (analysis.beat_times_s - start_s).tolist()
    return draw_ecg_paper(
        [[trace] for trace in traces],
        end_s - start_s,
        markers=[PaperMarker(time_s, "|", GREEN) for time_s in beat_times_s],
        shaded_ranges_s=[(span.start_s - start_s, span.end_s - start_s) for span in spans],
        footer="; ".join(notes),
    )


def _draw_rate_chart(analysis: Analysis) -> Drawing:
    """Draw the RR intervals or the heart rate, above a timeline of the missing spans."""
    recording = analysis.recording
    if recording.kind != "heart_rate":
        series = ChartSeries("Interval", analysis.beat_times_s, analysis.rr_ms)
        unit = "ms"
    else:
        gap_indices = recording.times_s.searchsorted([gap.start_s for gap in recording.gaps])
        series = ChartSeries(
            "Heart rate",
            np.insert(recording.times_s, gap_indices, np.nan),
            np.insert(recording.heart_rate_bpm, gap_indices, np.nan),
        )
        unit = "bpm"
    panels: list[Panel] = [LinePanel([series], unit, height_mm=60)]
    if analysis.unusable:
        panels.append(TimelinePanel({"Missing": analysis.unusable}))
    return draw_chart(TimeAxis(recording.start_s, recording.end_s, recording.start_time), *panels)
