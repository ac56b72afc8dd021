"""Measure verification error rates on a user's own recordings. No store is used."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from ...shared.errors import EcgidError, UnreadableError, UnusableError
from ...shared.evaluation.metrics import bootstrap_metric
from ...shared.progress import Progress, no_progress
from ...shared.readers import ReadOptions, list_inputs, read_recording
from ...shared.results import INTERNAL, format_repr
from ..features.embedding import get_dimension_count, get_model_id
from ..features.samples import BiometricSample
from ..manifest import ManifestRow, read_manifest_rows
from ..matching.calibration import DEFAULT_FAR, compute_thresholds, get_calibrated_fars
from ..matching.name_index import fold_name
from ..results import ExcludedRecording
from . import trials

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

DET_TICKS_PERCENT = (0.01, 0.1, 1, 5, 20, 50, 80)


@dataclass(frozen=True, kw_only=True)
class OperatingPoint:
    """The error rates for one value of `far`, as fractions.

    Attributes
    ----------
    far : float
        The target false match rate, as `Registry.verify` takes it.
    fmr, fnmr : float
        The measured false match and false non-match rates at the thresholds that `verify` applies.
    fnmr_at_far : float or None
        The FNMR where the measured FMR is `far`; None with fewer than 1 / `far` impostor trials.
    """

    far: float
    fmr: float
    fnmr: float
    fnmr_at_far: float | None


@dataclass(frozen=True, eq=False, kw_only=True)
class IdentityEvaluation:
    """The result of `evaluate_manifest`. Rates are fractions.

    Attributes
    ----------
    people : int
        The number of people in the manifest.
    genuine_trials, impostor_trials : int
        The number of mated and of non-mated comparisons.
    eer : float
        The equal error rate.
    eer_interval : (float, float)
        Its 95% bootstrap interval over people.
    operating_points : tuple of OperatingPoint
        The error rates for each calibrated `far`.
    left_out : tuple of ExcludedRecording
        The recordings that were unreadable, or failed the quality check. The latter count as
        false non-matches.
    model : str
        The identifier of the model's weights.
    det_curve : numpy.ndarray
        The FMR and the FNMR at each threshold, with shape (2, thresholds).
    """

    people: int
    genuine_trials: int
    impostor_trials: int
    eer: float
    eer_interval: tuple[float, float]
    operating_points: tuple[OperatingPoint, ...]
    left_out: tuple[ExcludedRecording, ...]
    model: str
    det_curve: np.ndarray = field(metadata=INTERNAL)

    @property
    def has_unreadable_input(self) -> bool:
        """Whether a recording was excluded for an input error, rather than for signal quality."""
        return any(excluded.kind != UnusableError.kind for excluded in self.left_out)

    def to_frame(self) -> pd.DataFrame:
        """Convert the operating points to a table.

        Returns
        -------
        pandas.DataFrame
            A row for each operating point, with a column for each of its attributes.
        """
        import pandas as pd

        return pd.DataFrame(list(map(asdict, self.operating_points)))

    def plot(self) -> Figure:
        """Plot the detection error trade-off (DET) curve, with the operating points.

        Returns
        -------
        matplotlib.figure.Figure
            The FNMR against the FMR on normal deviate axes. A rate of 0 is drawn at the edge.
        """
        from ...shared.report.drawing import BLUE, INK
        from ...shared.report.mpl.figures import FONT_SIZE_PT, create_figure, style_axes

        ticks = np.array(DET_TICKS_PERCENT) / 100
        to_deviates = np.vectorize(
            lambda rate: NormalDist().inv_cdf(np.clip(rate, *ticks[[0, -1]]))
        )
        figure = create_figure(130, 130)
        figure.set_layout_engine("constrained")
        axes = figure.add_subplot(xlabel="FMR (%)", ylabel="FNMR (%)", title=f"EER {self.eer:.1%}")
        style_axes(axes)
        axes.plot(*to_deviates(self.det_curve), color=BLUE, drawstyle="steps-post")
        for point in self.operating_points:
            position = tuple(to_deviates([point.fmr, point.fnmr]))
            axes.plot(*position, "o", color=INK, markersize=4)
            label = f"far {point.far:g}"
            axes.annotate(label, position, (4, 4), textcoords="offset points", size=FONT_SIZE_PT)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(to_deviates(ticks), [f"{tick:g}" for tick in DET_TICKS_PERCENT])
        return figure

    def __repr__(self) -> str:
        return format_repr(self, "people", "genuine_trials", "impostor_trials", "eer")


def evaluate_manifest(
    manifest: str | PathLike[str],
    options: ReadOptions | None = None,
    *,
    progress: Progress = no_progress,
) -> IdentityEvaluation:
    """Enrol each person of a manifest, and compare their other recordings with every template.

    Parameters
    ----------
    manifest : str or path-like
        Rows `person,file`, with paths relative to the manifest. A person's first recording is
        their enrollment; with a column `session`, so are the others of its session.
    options : ReadOptions, optional
        The options for reading each recording.
    progress : callable
        Receives a description and a fraction while the recordings are embedded.

    Returns
    -------
    IdentityEvaluation
        The error rates, at the thresholds of a store that holds these people.

    Raises
    ------
    UnreadableError
        If the manifest cannot be read, names a recording twice, or spells a name in two ways.
    UnusableError
        If the recordings give no genuine or no impostor trial.
    """
    rows = _expand_rows(read_manifest_rows(Path(manifest)))
    _check_distinct_names(rows)
    embeddings, errors = _embed_rows(rows, options, progress)
    left_out = tuple(
        ExcludedRecording(input=file, kind=error.kind, message=str(error))
        for file, error in errors.items()
    )
    unreadable = {excluded.input for excluded in left_out if excluded.kind != UnusableError.kind}
    if len(unreadable) == len(rows):
        raise UnreadableError(f"{left_out[0].input}: {left_out[0].message}")
    is_readable = np.array([row.file not in unreadable for row in rows])
    subjects = np.array([row.person for row in rows])[is_readable]
    is_enrollment = _select_enrollment([row for row in rows if row.file not in unreadable])
    embeddings = embeddings[is_readable]
    templates = trials.build_templates(embeddings, subjects, is_enrollment)
    cohort_scores = trials.compute_cohort_scores(embeddings, subjects, templates)
    margins = {
        far: trials.split_scores(
            embeddings @ templates.T - compute_thresholds(far, cohort_scores),
            subjects,
            ~is_enrollment,
        )
        for far in get_calibrated_fars()
    }
    scores = margins[DEFAULT_FAR]
    if not scores or not len(trials.pool_scores(scores).impostor):
        raise UnusableError(
            f"{manifest} gives no trials; expected usable recordings of at least two people, one "
            "of them with a second recording outside their first `session`."
        )
    genuine, impostor = trials.pool_scores(scores)
    eer = bootstrap_metric("EER", scores, trials.compute_eer_percent, "")
    low, high = eer.interval or (np.nan, np.nan)
    det_curve = trials.compute_det_curve(scores)
    fmrs, fnmrs = det_curve
    return IdentityEvaluation(
        people=len(templates),
        genuine_trials=len(genuine),
        impostor_trials=len(impostor),
        eer=eer.value / 100,
        eer_interval=(low / 100, high / 100),
        operating_points=tuple(
            OperatingPoint(
                far=far,
                fmr=trials.compute_fmr_percent(far_scores, 0) / 100,
                fnmr=trials.compute_fnmr_percent(far_scores, 0) / 100,
                fnmr_at_far=float(fnmrs[fmrs <= far].min()) if far * len(impostor) >= 1 else None,
            )
            for far, far_scores in margins.items()
        ),
        left_out=left_out,
        model=get_model_id(),
        det_curve=det_curve,
    )


def _check_distinct_names(rows: list[ManifestRow]) -> None:
    """Raise `UnreadableError` for names that `enroll` finds similar; they may be one person's."""
    names_by_folded_name: dict[str, str] = {}
    for row in rows:
        first_name = names_by_folded_name.setdefault(fold_name(row.person), row.person)
        if first_name != row.person:
            raise UnreadableError(
                f"The manifest has the similar names {first_name!r} and {row.person!r}; spell one "
                "person's name identically, and give different people distinct names."
            )


def _expand_rows(rows: Sequence[ManifestRow]) -> list[ManifestRow]:
    """Give each recording of a directory its own row. A repeated recording would match itself."""
    rows_by_path: dict[Path, ManifestRow] = {}
    for row in rows:
        for file in list_inputs([row.file]):
            if (path := Path(file).resolve()) in rows_by_path:
                raise UnreadableError(f"The manifest names {file} twice; expected each file once.")
            rows_by_path[path] = row._replace(file=file)
    return list(rows_by_path.values())


def _embed_rows(
    rows: Sequence[ManifestRow], options: ReadOptions | None, progress: Progress
) -> tuple[np.ndarray, dict[str, EcgidError]]:
    """Return an embedding for each row, with NaN after an error, and the errors by file."""
    embeddings = np.full((len(rows), get_dimension_count()), np.nan, np.float32)
    errors = {}
    for index, row in enumerate(rows):
        progress("Embedding", index / len(rows))
        try:
            embeddings[index] = BiometricSample(read_recording(row.file, options)).embedding
        except EcgidError as error:
            errors[row.file] = error.with_traceback(None)  # releases the signal
    return embeddings, errors


def _select_enrollment(rows: Sequence[ManifestRow]) -> np.ndarray:
    """Return a mask of each person's first row, and of the other rows of its session."""
    first_rows = {row.person: row for row in reversed(rows)}
    keys = {(row.person, row.session or row.file) for row in first_rows.values()}
    return np.array([(row.person, row.session or row.file) in keys for row in rows])
