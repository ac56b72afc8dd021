"""The ST, T- and Q-wave criteria of the Fourth Universal Definition of Myocardial Infarction."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from ...shared.patient import Patient
from ...shared.signal.leads import TWELVE_LEADS
from .additional_leads import ADDITIONAL_LEADS, POSTERIOR_LEADS
from .measurements import MIN_DEFLECTION_MV, MIN_WIDE_QRS_MS, LeadLevels, Measurements
from .secondary_changes import (
    RIGHT_CHEST_LEADS,
    find_cause,
    is_early_repolarisation,
    is_proportionate_elevation,
)
from .sgarbossa import find_sgarbossa_patterns
from .st_patterns import (
    Cause,
    LeadsByTerritory,
    LevelsByLead,
    Sign,
    StCriteria,
    StPattern,
    find_contiguous_leads,
)
from .voltage import has_lvh_voltage

MIN_ELEVATION_MV = 0.1
MIN_ADDITIONAL_ELEVATION_MV = 0.05
FEMALE_V2_V3_LIMIT_MV = 0.15
MIN_DEPRESSION_MV = 0.05
MAX_HORIZONTAL_RISE_MV = 0.02  # in the 60 ms after the J point
MIN_T_INVERSION_MV = 0.1
MIN_PROBABLE_INFARCT = 0.5  # below this probability, an infarct is only possible
MIN_WIDESPREAD_LEADS = 6
MIN_BLOCK_QRS_MS = 110  # the limit for a wide complex, less the measurement error
SUPPORTING_CODES = frozenset({"MI", "ISC", "ISCA", "ISCI"})
RECIPROCAL_LEADS = {
    "anterior": ("II", "III", "aVF"),
    "inferior": ("I", "aVL", "V1", "V2", "V3"),
    "lateral": ("III", "aVF"),
    "posterior": ("V1", "V2", "V3"),
    "right ventricular": ("I", "aVL"),
}
LAD = "left anterior descending"
CIRCUMFLEX = "left circumflex"
RCA = "right coronary"


def apply_st_criteria(
    measurements: Measurements,
    patient: Patient,
    finding_codes: Collection[str] = (),
    infarct_probability: float = 0,
) -> StCriteria:
    """Apply the criteria.

    `finding_codes` are this ECG's other findings, which may explain or contradict an ST change.
    An infarct among them outweighs hypertrophy from an `infarct_probability` of 0.5.
    """
    levels = measurements.leads or {}
    if reason := _find_confounder(measurements, finding_codes):
        patterns = find_sgarbossa_patterns(levels)
        return StCriteria(
            stood_down=reason,
            sgarbossa_met=bool(patterns) if levels else None,
            patterns=tuple(patterns),
            is_confounded=True,
        )
    if reason := _find_missing_input(measurements):
        return StCriteria(stood_down=reason)

    has_lvh = "LVH" in finding_codes or has_lvh_voltage(levels, patient)
    is_supported = not SUPPORTING_CODES.isdisjoint(finding_codes)
    elevated = _find_elevated_leads(levels, patient)
    q_leads = find_contiguous_leads(levels, lambda name: _is_pathological_q(name, levels[name]))
    is_lvh_likelier = "LVH" in finding_codes and infarct_probability < MIN_PROBABLE_INFARCT
    may_be_secondary = has_lvh and ("MI" not in finding_codes or is_lvh_likelier)
    cause = Cause.PRE_EXCITATION if "WPW" in finding_codes else Cause.HYPERTROPHY
    patterns = list(
        _iter_elevation_patterns(levels, elevated, q_leads, cause if may_be_secondary else None)
    )
    if not is_supported and is_early_repolarisation(patterns, measurements, finding_codes):
        patterns = [_attribute(pattern, Cause.EARLY_REPOLARISATION) for pattern in patterns]
    if all(pattern.cause for pattern in patterns):  # otherwise, depression is reciprocal
        patterns += [
            _attribute(pattern, find_cause(pattern, levels, finding_codes, has_lvh))
            for pattern in (*_iter_depression_patterns(levels), *_iter_t_inversion_patterns(levels))
        ]
    if not is_supported:
        patterns = [
            replace(pattern, is_contradicted=_is_alarm_in_twelve_leads(pattern))
            for pattern in patterns
        ]
    patterns += [
        StPattern(
            sign=Sign.Q_WAVES,
            territory=territory,
            st_mv=_get_st_levels_mv(levels, names),
            stage="old",
            q_ms={name: levels[name].q_ms for name in names},
        )
        for territory, names in q_leads.items()
        if territory not in elevated
    ]
    return StCriteria(
        elevation_met=bool(elevated),
        v2_v3_limit_mv=get_elevation_limit_mv("V2", patient),
        patterns=tuple(patterns),
        cautions=tuple(_iter_cautions(measurements, patient, elevated)),
    )


def get_elevation_limit_mv(lead: str, patient: Patient) -> float:
    """Return the limit at the J point. Unknown details take the limits for men of 40 and over."""
    is_male_of_known_age = patient.sex == "male" and patient.age_years is not None
    male_age_years = (patient.age_years or 0) if is_male_of_known_age else float("inf")
    if lead in ("V2", "V3"):
        if patient.sex == "female":
            return FEMALE_V2_V3_LIMIT_MV
        return 0.25 if male_age_years < 40 else 0.2
    if lead in ADDITIONAL_LEADS and male_age_years >= (40 if lead in POSTERIOR_LEADS else 30):
        return MIN_ADDITIONAL_ELEVATION_MV
    return MIN_ELEVATION_MV


def _find_confounder(measurements: Measurements, finding_codes: Collection[str]) -> str | None:
    # A narrow complex overrules the network, which may mistake anterior elevation for a block.
    if measurements.qrs_ms is not None and measurements.qrs_ms < MIN_BLOCK_QRS_MS:
        return None
    if "PACE" in finding_codes:
        return "pacing causes secondary ST changes"
    if "CLBBB" in finding_codes:
        return "left bundle-branch block causes secondary ST changes"
    return None


def _find_missing_input(measurements: Measurements) -> str | None:
    if measurements.qrs_ms is None:
        return "the J point cannot be located"
    if measurements.leads is None:
        return "the unit is unknown"
    if not find_contiguous_leads(measurements.leads, lambda _: True):
        return "there are no two contiguous leads"
    return None


def _find_elevated_leads(levels: LevelsByLead, patient: Patient) -> LeadsByTerritory:
    return find_contiguous_leads(
        levels,
        lambda name: (
            levels[name].st_mv >= MIN_ADDITIONAL_ELEVATION_MV
            and levels[name].st_mv >= get_elevation_limit_mv(name, patient)
        ),
    )


def _is_pathological_q(name: str, lead: LeadLevels) -> bool:
    if name not in TWELVE_LEADS:  # a QS complex is normal in the right-sided leads
        return False
    is_qs_complex = lead.q_mv >= 0.1 and lead.r_mv < MIN_DEFLECTION_MV
    if name in ("V2", "V3"):
        return is_qs_complex or lead.q_ms > 20
    return is_qs_complex or (lead.q_ms >= 30 and lead.q_mv >= 0.1)


def _iter_elevation_patterns(
    levels: LevelsByLead,
    elevated: LeadsByTerritory,
    q_leads: LeadsByTerritory,
    possible_cause: Cause | None,
) -> Iterator[StPattern]:
    for territory, names in elevated.items():
        reciprocal_mv = {
            name: levels[name].st_mv
            for name in RECIPROCAL_LEADS[territory]
            if name in levels and levels[name].st_mv <= -MIN_DEPRESSION_MV
        }
        q_ms = {name: levels[name].q_ms for name in q_leads.get(territory, ())}
        pattern = StPattern(
            sign=Sign.ELEVATION,
            territory=territory,
            st_mv=_get_st_levels_mv(levels, names),
            stage="evolving" if q_ms else "acute",
            culprit=_find_culprit(territory, levels, elevated, bool(reciprocal_mv)),
            reciprocal_mv=reciprocal_mv,
            q_ms=q_ms,
        )
        is_proportionate = all(is_proportionate_elevation(levels[name]) for name in names)
        yield _attribute(pattern, possible_cause if is_proportionate else None)


def _find_culprit(
    territory: str, levels: LevelsByLead, elevated: LeadsByTerritory, has_reciprocal: bool
) -> str | None:
    if elevated.keys() >= {"anterior", "inferior", "lateral"}:
        return None  # no single artery supplies every territory; this suggests pericarditis
    if territory == "anterior" or (territory == "lateral" and "anterior" in elevated):
        return f"proximal {LAD}" if has_reciprocal else LAD
    if "right ventricular" in elevated:
        return f"proximal {RCA}"
    if "inferior" in elevated:
        return RCA if levels["III"].st_mv > levels["II"].st_mv else CIRCUMFLEX
    return CIRCUMFLEX if "posterior" in elevated else f"{CIRCUMFLEX} or a diagonal branch"


def _iter_depression_patterns(levels: LevelsByLead) -> Iterator[StPattern]:
    def build_pattern(territory: str, names: Iterable[str], culprit: str | None) -> StPattern:
        return StPattern(
            sign=Sign.DEPRESSION,
            territory=territory,
            st_mv=_get_st_levels_mv(levels, names),
            stage="acute" if culprit else None,
            culprit=culprit,
        )

    def is_depressed(name: str) -> bool:
        lead = levels[name]
        is_upsloping = lead.st_60_mv > lead.st_mv + MAX_HORIZONTAL_RISE_MV
        return lead.st_mv <= -MIN_DEPRESSION_MV and not is_upsloping

    deep_leads = [name for name, lead in levels.items() if lead.st_mv <= -MIN_ELEVATION_MV]
    has_raised_avr = "aVR" in levels and levels["aVR"].st_mv >= MIN_ELEVATION_MV
    if len(deep_leads) >= MIN_WIDESPREAD_LEADS and has_raised_avr:
        yield build_pattern("widespread", deep_leads, "left main or several vessels")
        return
    deepest_lead = min(levels, key=lambda name: levels[name].st_mv)
    for territory, names in find_contiguous_leads(levels, is_depressed).items():
        right_chest_leads = RIGHT_CHEST_LEADS.intersection(names)
        if len(right_chest_leads) >= 2 and deepest_lead in right_chest_leads:
            # This is the reciprocal change of posterior elevation.
            yield build_pattern("posterior", names, f"{CIRCUMFLEX} or {RCA}")
        else:
            yield build_pattern(territory, names, None)


def _iter_t_inversion_patterns(levels: LevelsByLead) -> Iterator[StPattern]:
    def is_inverted(name: str) -> bool:
        lead = levels[name]
        return (lead.t_mv or 0) < -MIN_T_INVERSION_MV and lead.r_mv > lead.depth_mv

    for territory, names in find_contiguous_leads(levels, is_inverted).items():
        yield StPattern(
            sign=Sign.T_INVERSION,
            territory=territory,
            st_mv=_get_st_levels_mv(levels, names),
            t_mv={name: levels[name].t_mv or 0 for name in names},
        )


def _attribute(pattern: StPattern, cause: Cause | None) -> StPattern:
    """Attribute `pattern` to `cause`, which removes what presumes an infarct."""
    if cause is None:
        return pattern
    is_mirror_image = pattern.sign is Sign.DEPRESSION and pattern.territory == "posterior"
    territory = "anterior" if is_mirror_image else pattern.territory
    return replace(
        pattern, cause=cause, territory=territory, stage=None, culprit=None, reciprocal_mv={}
    )


def _is_alarm_in_twelve_leads(pattern: StPattern) -> bool:
    """Return whether `pattern` is urgent, and lies in leads that the network has seen."""
    is_st_change = pattern.sign is not Sign.T_INVERSION and not pattern.cause
    return is_st_change and pattern.st_mv.keys().isdisjoint(ADDITIONAL_LEADS)


def _iter_cautions(
    measurements: Measurements, patient: Patient, elevated: LeadsByTerritory
) -> Iterator[str]:
    if elevated and (measurements.qrs_ms or 0) >= MIN_WIDE_QRS_MS:
        yield "The QRS complex is wide, which can cause secondary ST changes."
    if patient.sex is None and "anterior" not in elevated:
        elevated_if_female = _find_elevated_leads(measurements.leads or {}, Patient(sex="female"))
        if "anterior" in elevated_if_female:
            yield "The sex is not recorded; in a woman, V2 and V3 meet the limit for ST elevation."


def _get_st_levels_mv(levels: LevelsByLead, names: Iterable[str]) -> dict[str, float]:
    return {name: levels[name].st_mv for name in names}
