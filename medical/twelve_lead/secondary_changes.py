"""Recognition of ST and T changes that have a cause other than ischaemia."""

from collections.abc import Collection, Sequence

from .measurements import LeadLevels, Measurements, has_wide_qrs
from .st_patterns import Cause, LevelsByLead, Sign, StPattern

MAX_SECONDARY_ELEVATION_RATIO = 0.15  # of the QRS amplitude
MAX_SECONDARY_DEPRESSION_RATIO = 0.15  # of the R wave
MAX_BENIGN_ELEVATION_MV = 0.35
MIN_BENIGN_T_RATIO = 2.5  # of the T wave to the ST elevation
MAX_BENIGN_QTC_MS = 440
RIGHT_CHEST_LEADS = frozenset({"V1", "V2", "V3"})


def is_proportionate_elevation(lead: LeadLevels) -> bool:
    """Return whether the ST elevation opposes the QRS complex, and is small beside it."""
    is_small = lead.st_mv <= MAX_SECONDARY_ELEVATION_RATIO * lead.amplitude_mv
    return lead.depth_mv > lead.r_mv and is_small


def is_early_repolarisation(
    elevations: Sequence[StPattern], measurements: Measurements, finding_codes: Collection[str]
) -> bool:
    """Return whether all `elevations` look benign.

    Each must be modest, rise into a tall T wave, and have no reciprocal depression or Q waves.
    """
    levels = measurements.leads or {}
    is_narrow = not has_wide_qrs(measurements, finding_codes)
    if not is_narrow or (measurements.qtc_ms or 0) > MAX_BENIGN_QTC_MS:
        return False
    return all(
        not (pattern.reciprocal_mv or pattern.q_ms)
        and pattern.territory in ("anterior", "inferior", "lateral")
        and all(_is_benign_elevation(name, levels[name]) for name in pattern.st_mv)
        for pattern in elevations
    )


def find_cause(
    pattern: StPattern, levels: LevelsByLead, finding_codes: Collection[str], has_lvh: bool
) -> Cause | None:
    """Find the abnormal depolarisation that explains an ST depression or a T-wave inversion."""
    if "WPW" in finding_codes:
        return Cause.PRE_EXCITATION
    is_right_sided = pattern.territory in ("anterior", "posterior", "right ventricular")
    if "CRBBB" in finding_codes and is_right_sided and RIGHT_CHEST_LEADS & pattern.st_mv.keys():
        return Cause.RIGHT_BLOCK
    is_mirror_image = pattern.sign is Sign.DEPRESSION and pattern.territory == "posterior"
    if has_lvh and not is_mirror_image:
        leads = [levels[name] for name in pattern.st_mv]
        depression_mv = -sum(lead.st_mv for lead in leads)
        r_mv = sum(lead.r_mv for lead in leads)
        is_small = depression_mv <= MAX_SECONDARY_DEPRESSION_RATIO * r_mv
        if is_small and any(lead.r_mv > lead.depth_mv for lead in leads):
            return Cause.HYPERTROPHY
    return None


def _is_benign_elevation(name: str, lead: LeadLevels) -> bool:
    if name == "V1" and is_proportionate_elevation(lead):  # whose T wave is normally small
        return lead.st_mv <= MAX_BENIGN_ELEVATION_MV and (lead.t_mv or 0) > 0
    has_tall_t_wave = (lead.t_mv or 0) >= MIN_BENIGN_T_RATIO * lead.st_mv
    is_hyperacute = (lead.t_mv or 0) > lead.amplitude_mv
    return lead.st_mv <= MAX_BENIGN_ELEVATION_MV and has_tall_t_wave and not is_hyperacute
