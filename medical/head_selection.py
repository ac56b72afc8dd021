"""Choose the head that suits a recording, for a caller that names none."""

from ..shared.recording import Recording
from ..shared.signal.leads import LIMB_LEADS, TWELVE_LEADS, normalise_lead

MAX_RESTING_DURATION_S = 300
MAX_STRIP_DURATION_S = 65
MIN_RESTING_LEAD_COUNT = 3
ABDOMINAL_LEAD_PREFIXES = ("abd", "aecg")


def select_head(recording: Recording) -> str:
    """Return the name of the head for `recording`, from its kind, leads and duration."""
    if recording.kind == "ppg":
        return "rhythm"
    if recording.kind != "waveform":
        return "holter"
    if any(lead.lower().startswith(ABDOMINAL_LEAD_PREFIXES) for lead in recording.leads):
        return "fetal"
    leads = set(map(normalise_lead, recording.leads)).intersection(TWELVE_LEADS)
    # Any two limb leads determine all six.
    is_multi_lead = len(leads) >= MIN_RESTING_LEAD_COUNT or len(leads.intersection(LIMB_LEADS)) > 1
    if is_multi_lead and recording.duration_s <= MAX_RESTING_DURATION_S:
        return "diagnose"
    return "rhythm" if recording.duration_s <= MAX_STRIP_DURATION_S else "holter"
