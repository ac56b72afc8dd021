"""Decide whether two recordings are of one person, without a store."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Literal

from ...shared.analysis import RecordingSource, to_analysis
from ...shared.errors import UnusableError
from ...shared.results import SingleRowResult, format_repr
from ...shared.signal.leads import TWELVE_LEADS
from ..features import twelve_lead
from ..features.match_sample import MatchSample
from .calibration import DEFAULT_FAR, check_far, get_threshold

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EQUIVALENT_LEADS = {"MLI": "I", "MLII": "II", "MLIII": "III"}  # with electrodes on the torso
# The one-lead model separates people less well in other standard leads than in these, so there
# the distance 1 - score must be smaller. V2 needs 0.70 in PTB-XL's fold 8, and V1 0.55 in LUDB.
CALIBRATED_LEADS = ("I", "II")
OTHER_LEAD_DISTANCE_FACTOR = 0.55


@dataclass(frozen=True, kw_only=True)
class MatchResult(SingleRowResult):
    """The result of `match_recordings`. It is true only if `decision` is "same".

    Attributes
    ----------
    decision : {"same", "different", "retry"}
        "retry" means that the recordings could not be compared.
    score : float or None
        The cosine similarity of the two embeddings; None if they were not compared.
    threshold : float or None
        The minimum score of "same". It and `score` are on the scale of `model`.
    leads : tuple of str
        The leads that were compared. Of twelve leads, eight are independent.
    model : {"identity-twelve-lead", "identity"} or None
        The model that compared them.
    message : str
        The explanation for the user.
    """

    decision: Literal["same", "different", "retry"]
    score: float | None = None
    threshold: float | None = None
    leads: tuple[str, ...] = ()
    model: str | None = None
    message: str

    def plot(self) -> Figure:
        """Plot the score against the threshold.

        Returns
        -------
        matplotlib.figure.Figure
            A bar chart, which is empty if `score` is None.
        """
        from ...shared.report import plot_bars

        scores = {} if self.score is None else {", ".join(self.leads): self.score}
        return plot_bars(
            scores,
            "Cosine similarity",
            x_range=(-1, 1),
            threshold=self.threshold,
            title=self.decision,
        )

    def __bool__(self) -> bool:
        return self.decision == "same"

    def __repr__(self) -> str:
        return format_repr(self, "decision", "score", "threshold", "leads")


def match_recordings(
    reference: RecordingSource, probe: RecordingSource, *, far: float = DEFAULT_FAR
) -> MatchResult:
    """Decide whether two ECGs are of the same person, such as two filed under one patient.

    The twelve-lead model decides if both recordings have the leads, and otherwise the one-lead
    model decides on a lead that they share. This is no login: it checks no replay.

    Parameters
    ----------
    reference, probe : path or Recording or Analysis
        Two waveforms. Their order does not affect the decision.
    far : float, optional
        The fraction of pairs of different people that may be called "same", from 0.001 to 0.1.

    Returns
    -------
    MatchResult
        The decision, which is "retry" for a poor signal or for recordings without a common lead.

    Raises
    ------
    UnreadableError
        If a recording cannot be read, or is no waveform.

    Examples
    --------
    >>> ecgid.match_recordings("monday.csv", "friday.csv").decision
    'same'
    """
    return match_samples(
        MatchSample(partial(to_analysis, reference, parameter="reference")),
        MatchSample(partial(to_analysis, probe, parameter="probe")),
        far,
    )


def match_samples(reference: MatchSample, probe: MatchSample, far: float) -> MatchResult:
    """Compare two prepared recordings, as `match_recordings` does."""
    check_far(far)
    if reference.twelve_lead and probe.twelve_lead:
        return _decide_match(
            float(reference.twelve_lead.vector @ probe.twelve_lead.vector),
            twelve_lead.get_threshold(far),
            tuple(lead for lead in reference.twelve_lead.leads if lead in probe.twelve_lead.leads),
            twelve_lead.MODEL_NAME,
        )
    leads = _select_comparable_leads(reference.ranked_leads, probe.ranked_leads)
    if leads is None:
        return MatchResult(
            decision="retry",
            message=f"The recordings share no lead: the reference has "
            f"{', '.join(reference.ranked_leads)}, and the probe {', '.join(probe.ranked_leads)}.",
        )
    embeddings = []
    for role, sample, lead in zip(("reference", "probe"), (reference, probe), leads, strict=True):
        try:
            embeddings.append(sample.embed_lead(lead))
        except UnusableError as error:
            return MatchResult(decision="retry", message=f"The {role} is unusable. {error}")
    score = float(embeddings[0] @ embeddings[1])
    return _decide_match(score, _get_lead_threshold(leads, far), leads[:1], "identity")


def _get_lead_threshold(leads: tuple[str, str], far: float) -> float:
    """Return the one-lead model's threshold. A lead without a standard name counts as lead I."""
    threshold = get_threshold(far)
    standard_leads = {EQUIVALENT_LEADS.get(lead, lead) for lead in leads} & set(TWELVE_LEADS)
    if standard_leads <= set(CALIBRATED_LEADS):
        return threshold
    return round(1 - OTHER_LEAD_DISTANCE_FACTOR * (1 - threshold), 4)


def _decide_match(
    score: float, threshold: float, leads: tuple[str, ...], model: str
) -> MatchResult:
    is_same = score >= threshold
    return MatchResult(
        decision="same" if is_same else "different",
        score=score,
        threshold=threshold,
        leads=leads,
        model=model,
        message="The heartbeats match."
        if is_same
        else "The heartbeats do not match: another person, misplaced electrodes, or a changed ECG.",
    )


def _select_comparable_leads(
    reference_leads: tuple[str, ...], probe_leads: tuple[str, ...]
) -> tuple[str, str] | None:
    """Select a lead of each ranked list: the best common lead, or else the best of each.

    Return None if those two are known to be different leads, whose scores would mean nothing.
    """
    reference_names = [EQUIVALENT_LEADS.get(lead, lead) for lead in reference_leads]
    probe_names = [EQUIVALENT_LEADS.get(lead, lead) for lead in probe_leads]
    common_names = sorted(set(reference_names) & set(probe_names))
    if common_names:
        name = min(
            common_names,
            key=lambda name: reference_names.index(name) + probe_names.index(name),
        )
        return reference_leads[reference_names.index(name)], probe_leads[probe_names.index(name)]
    if reference_names[0] in TWELVE_LEADS and probe_names[0] in TWELVE_LEADS:
        return None
    return reference_leads[0], probe_leads[0]
