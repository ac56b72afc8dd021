"""Run a custom head on a recording."""

from typing import Any

from ...shared.analysis import RecordingSource, to_analysis
from ...shared.errors import EcgidError
from ...shared.models.loader import Model, load_model
from ...shared.progress import Progress, no_progress
from .inputs import build_trace_inputs, read_windows, select_matching_windows
from .result import CustomPrediction
from .settings import CARD_KEY, HeadSettings, validate_head_name

BASELINE_WARNING = "In cross-validation, this head did not beat age, sex and heart rate."


def predict_custom(
    recording: RecordingSource, model: str, *, progress: Progress = no_progress
) -> CustomPrediction:
    """Predict a class or a number with a head from ``ecgid train custom``.

    Parameters
    ----------
    recording : path, Recording or Analysis
        A waveform with the leads on which the head was trained.
    model : str
        The name of the head, in the directory ``$ECGID_MODELS``.
    progress : callable, optional
        Called with a stage name and its completed fraction.

    Returns
    -------
    CustomPrediction
        The class probabilities, or the number and its prediction interval.

    Raises
    ------
    EcgidError
        If there is no such head.
    UnreadableError
        If `recording` cannot be read or holds no waveform.
    UnusableError
        If it lacks the head's leads or unit, or three beats within a 10 s window.
    """
    head = _load_head(model)
    settings = HeadSettings(**head.card.settings[CARD_KEY])
    windows = read_windows(to_analysis(recording, progress), settings.leads)
    windows = select_matching_windows(windows, settings.leads, settings.in_millivolts)
    (outputs,) = head.run(*build_trace_inputs(windows))
    (values,) = settings.apply(outputs.mean(0, keepdims=True)).tolist()
    leads = windows[0].leads
    warnings = () if settings.beats_baseline else (BASELINE_WARNING,)
    if settings.classes:
        probabilities = dict(zip(settings.classes, values, strict=True))
        label = max(probabilities, key=probabilities.__getitem__)
        return CustomPrediction(
            model=model, label=label, probabilities=probabilities, leads=leads, warnings=warnings
        )
    low, high = (values[0] + error for error in settings.error_quantiles)
    return CustomPrediction(
        model=model, value=values[0], interval=(low, high), leads=leads, warnings=warnings
    )


def build_custom_arguments(model: str | None) -> dict[str, Any]:
    """Check that the head exists, before any input is read."""
    if not model:
        raise EcgidError("`model` must name a custom head.")
    _load_head(model)
    return {"model": model}


def _load_head(name: str) -> Model:
    if name.endswith((".json", ".onnx")):
        raise EcgidError(
            f"Expected a head's name, got the file '{name}'; set ECGID_MODELS to its directory."
        )
    validate_head_name(name)
    try:
        head = load_model(name)
    except EcgidError as error:
        raise EcgidError(
            f"There is no custom head '{name}'; set ECGID_MODELS to the directory of {name}.json."
        ) from error
    if CARD_KEY not in head.card.settings:
        raise EcgidError(f"The model '{name}' is not a custom head.")
    return head
