"""Result and error classes of the registry."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from ..shared.errors import EcgidError, UnusableError
from ..shared.results import SingleRowResult, format_repr

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

VerificationReason = Literal[
    "match", "no_match", "replay", "locked", "poor_signal", "unknown_person"
]


class UnknownPersonError(EcgidError):
    """The name is not enrolled."""

    def __init__(self, person: str) -> None:
        super().__init__(f"Nobody is enrolled as '{person}'.")


class AlreadyEnrolledError(EcgidError):
    """The name is enrolled, and neither `add` nor `replace` is set."""

    def __init__(self, person: str) -> None:
        super().__init__(f"'{person}' is already enrolled; use `add=True` or `replace=True`.")


class SimilarNameError(EcgidError):
    """A new name equals an enrolled one after case folding and Unicode normalisation."""

    def __init__(self, person: str, enrolled_name: str) -> None:
        super().__init__(
            f"{person!r} differs from the enrolled name {enrolled_name!r} only by case, invisible "
            "characters or character forms. Use that name, or `force=True` to enrol a separate "
            "person."
        )


class MismatchedRecordingsError(EcgidError):
    """The recordings of an enrollment appear to come from more than one person."""

    def __init__(self, person: str, inputs: tuple[str, ...], *, is_addition: bool) -> None:
        reference = f"the enrolment of '{person}'" if is_addition else "the other recordings"
        super().__init__(
            f"The heartbeat in {', '.join(inputs)} does not match {reference}, so nothing was "
            f"stored. If you have checked that every recording is of '{person}', use `force=True`."
        )


@dataclass(frozen=True, kw_only=True)
class ExcludedRecording:
    """A recording that an enrollment could not use.

    Attributes
    ----------
    input : str
        The recording's path or label.
    kind : str
        The error's kind: "unusable" or "unreadable".
    message : str
        The error's message.
    """

    input: str
    kind: str
    message: str


@dataclass(frozen=True, kw_only=True)
class EnrollmentResult(SingleRowResult):
    """The result of `Registry.enroll`.

    Attributes
    ----------
    person : str
        The normalised name.
    recordings : int
        The number of recordings that this call stored.
    total_recordings : int
        The number of stored recordings, including those of earlier calls.
    total_duration_s : float
        The duration of all stored recordings, in seconds.
    signal_quality : float
        The mean quality of the recordings that this call stored, from 0 to 1: the correlation
        of their beats with the average beat, times their usable fraction.
    advice : tuple of str
        What would make the enrollment more reliable, such as a recording on a second day.
    left_out : tuple of ExcludedRecording
        The recordings that were unreadable or failed the quality check.
    unlike_the_rest : tuple of str
        The labels of mismatched recordings that were stored because of `force`.
    is_first : bool
        Whether the gallery was empty before this call.
    """

    person: str
    recordings: int
    total_recordings: int
    total_duration_s: float
    signal_quality: float
    advice: tuple[str, ...]
    left_out: tuple[ExcludedRecording, ...]
    unlike_the_rest: tuple[str, ...]
    is_first: bool

    @property
    def has_unreadable_input(self) -> bool:
        """Whether a recording was excluded for an input error, rather than for signal quality."""
        return any(excluded.kind != UnusableError.kind for excluded in self.left_out)

    def __repr__(self) -> str:
        return format_repr(self, "person", "recordings", "total_recordings", "left_out")


@dataclass(frozen=True, kw_only=True)
class VerificationResult(SingleRowResult):
    """The result of a 1:1 verification. It is true only if `decision` is "accept".

    Attributes
    ----------
    person : str
        The claimed name, normalised.
    decision : {"accept", "reject", "retry"}
        The outcome of the attempt.
    score : float or None
        The cosine similarity of probe and template; None if they were not compared.
    threshold : float
        The minimum score of a match without a second factor. In a store with enough people, it
        depends on the template and the probe.
    far : float
        The false match rate (FMR) for which `threshold` is calibrated, as a fraction.
    reason : {"match", "no_match", "replay", "locked", "poor_signal", "unknown_person"}
        The cause of the decision.
    message : str
        The explanation for the user.
    model : str
        The identifier of the model's weights.
    log_likelihood_ratio : float or None
        The natural log of the likelihood ratio, fused with the second factor's if there is one.
    locked_until : datetime or None
        The end of the name's lockout, if it is locked.
    duration_s : float or None
        The duration of the compared signal, in seconds; None if there was no comparison.
    """

    person: str
    decision: Literal["accept", "reject", "retry"]
    score: float | None = None
    threshold: float
    far: float
    reason: VerificationReason
    message: str
    model: str
    log_likelihood_ratio: float | None = None
    locked_until: datetime | None = None
    duration_s: float | None = None

    @property
    def is_conclusive(self) -> bool:
        """Whether the score decided, rather than a replay, a lockout or the signal quality."""
        return self.reason in ("match", "no_match")

    def plot(self) -> Figure:
        """Plot the score against the threshold.

        Returns
        -------
        matplotlib.figure.Figure
            A bar chart, which is empty if `score` is None.
        """
        scores = {} if self.score is None else {self.person: self.score}
        return _plot_scores(scores, self.threshold, f"{self.decision} ({self.reason})")

    def __bool__(self) -> bool:
        return self.decision == "accept"

    def __repr__(self) -> str:
        return format_repr(self, "person", "decision", "reason", "score", "threshold")


@dataclass(frozen=True)
class Candidate:
    """An entry of an identification's candidate list.

    Attributes
    ----------
    person : str
        The enrolled name.
    score : float
        The cosine similarity of the probe and that person's template.
    threshold : float
        The threshold that `Registry.verify` applies by default to that person and probe.
    """

    person: str
    score: float
    threshold: float


@dataclass(frozen=True, kw_only=True)
class IdentificationResult:
    """The result of an open-set 1:N identification. It is true only if `decision` is "match".

    Attributes
    ----------
    decision : {"match", "unknown", "retry"}
        The outcome of the search.
    person : str or None
        The matched name.
    candidates : tuple of Candidate
        The closest people, by descending score.
    threshold : float
        The score that the best candidate needs for a match. It rises with the gallery size, and
        with the second-best score.
    enrolled : int
        The gallery size.
    message : str
        The explanation for the user.
    model : str
        The identifier of the model's weights.
    """

    decision: Literal["match", "unknown", "retry"]
    person: str | None = None
    candidates: tuple[Candidate, ...] = ()
    threshold: float
    enrolled: int
    message: str
    model: str

    def to_frame(self) -> pd.DataFrame:
        """Convert the candidate list to a table.

        Returns
        -------
        pandas.DataFrame
            A row for each candidate, with the columns `person`, `score` and `threshold`.
        """
        import pandas as pd

        columns = ["person", "score", "threshold"]
        return pd.DataFrame(list(map(asdict, self.candidates)), columns=columns)

    def plot(self) -> Figure:
        """Plot the candidates' scores against the threshold.

        Returns
        -------
        matplotlib.figure.Figure
            A bar chart with the best candidate on top.
        """
        scores = {candidate.person: candidate.score for candidate in self.candidates}
        return _plot_scores(scores, self.threshold, self.decision)

    def __bool__(self) -> bool:
        return self.decision == "match"

    def __repr__(self) -> str:
        return format_repr(self, "decision", "person", "candidates", "threshold", "enrolled")


@dataclass(frozen=True, kw_only=True)
class EnrolledPerson:
    """An entry of `Registry.list_people`.

    Attributes
    ----------
    person : str
        The enrolled name.
    enrolled_at : datetime
        The time of the first enrollment, in UTC.
    recordings : int
        The number of stored enrollment recordings.
    is_binary : bool
        Whether the template is binary.
    locked_until : datetime or None
        The end of the name's lockout, if it is locked now.
    """

    person: str
    enrolled_at: datetime
    recordings: int
    is_binary: bool
    locked_until: datetime | None


@dataclass(frozen=True, kw_only=True)
class KeyRotationResult:
    """The result of `Registry.rotate_key`.

    Attributes
    ----------
    people : int
        The number of enrolled people.
    old_key_kept_for : tuple of str
        The copies of the store that still use the old key.
    """

    people: int
    old_key_kept_for: tuple[str, ...]


def _plot_scores(scores: dict[str, float], threshold: float, title: str) -> Figure:
    from ..shared.report import plot_bars

    x_range = (min([0.0, *scores.values()]), max([1.0, *scores.values()]))
    return plot_bars(scores, "Cosine similarity", x_range=x_range, threshold=threshold, title=title)
