"""The lines for acute ST changes and for infarcts."""

from collections.abc import Iterator, Sequence

from ...urgency import IMMEDIATE, SOON
from ..st_criteria import MIN_PROBABLE_INFARCT
from ..st_patterns import CONTRADICTION, LEAD_ORDER, SIGN_NAMES, Sign, StPattern
from .lines import EcgFeatures, Line, Severity, capitalize, join_words

SGARBOSSA_SIGNS = (Sign.CONCORDANT_ELEVATION, Sign.CONCORDANT_DEPRESSION, Sign.DISCORDANT_ELEVATION)
STAGE_DESCRIPTIONS = {"acute": "possibly acute", "old": "probably old", None: "age undetermined"}
INJURY_STATEMENTS = {"AMI": ("INJAS", "INJAL", "INJLA"), "IMI": ("INJIN", "INJIL")}
INFARCT_STATEMENTS = {"AMI": ("AMI", "ASMI", "ALMI"), "IMI": ("IMI", "ILMI", "IPMI", "IPLMI")}
INFERIOR_SITES = {  # by (is_posterior, is_lateral)
    (False, False): "inferior",
    (False, True): "inferolateral",
    (True, False): "inferoposterior",
    (True, True): "inferoposterolateral",
}
COMPOUND_TERRITORIES = {
    ("anterior", "lateral"): "anterolateral",
    ("inferior", "lateral"): "inferolateral",
    ("inferior", "posterior"): "inferoposterior",
}
TERRITORY_BY_CODE = {
    "AMI": "anterior",
    "IMI": "inferior",
    "MI_LATERAL": "lateral",
    "MI_POSTERIOR": "posterior",
}


def iter_infarction_lines(features: EcgFeatures) -> Iterator[Line]:
    """Yield the ST alarms, and then the network's infarcts in the other territories."""
    alarms = [item for item in features.st_criteria.patterns if item.urgency == IMMEDIATE]
    for sign in Sign:
        if patterns := [pattern for pattern in alarms if pattern.sign is sign]:
            yield _build_alarm_line(sign, patterns)
    alarm_territories = {pattern.territory for pattern in alarms}
    sites = _locate_infarcts(features)
    for code, site in sites.items():
        if TERRITORY_BY_CODE[code] not in alarm_territories:
            yield _build_infarct_line(code, site, features, has_alarm=bool(alarms))
    if sites or alarms:
        return
    if "MI" in features.codes:
        yield Line("MI", "Possible infarct, site undetermined", urgency=SOON)
    elif "QWAVE" in features.codes:
        yield Line("QWAVE", "Q waves of uncertain significance", Severity.BORDERLINE)


def describe_leads(patterns: Sequence[StPattern]) -> str:
    """List the leads of `patterns` in their conventional order, each once."""
    names = {name for pattern in patterns for name in pattern.st_mv}
    return ", ".join(sorted(names, key=LEAD_ORDER.index))


def describe_territories(patterns: Sequence[StPattern]) -> str:
    """Name the territories of `patterns`, such as "inferolateral"."""
    territories = list(dict.fromkeys(pattern.territory for pattern in patterns))
    for (first, second), compound in COMPOUND_TERRITORIES.items():
        if first in territories and second in territories:
            territories[territories.index(first)] = compound
            territories.remove(second)
    return join_words(territories)


def _build_alarm_line(sign: Sign, patterns: Sequence[StPattern]) -> Line:
    territory = describe_territories(patterns)
    change = f"{SIGN_NAMES[sign]} in {describe_leads(patterns)}"
    if sign in SGARBOSSA_SIGNS:
        text = f"{change}, consider acute infarct (modified Sgarbossa criteria)"
    elif territory == "widespread":
        text = "Widespread ST depression with ST elevation in aVR, consider global ischaemia"
    elif sign is Sign.DEPRESSION:
        text = f"{change}, consider acute posterior infarct"
    elif all(pattern.culprit is None for pattern in patterns):
        text = "Widespread ST elevation, consider acute infarct (STEMI) or pericarditis"
    else:
        reciprocal = any(pattern.reciprocal_mv for pattern in patterns)
        has_q_waves = any(pattern.q_ms for pattern in patterns)
        signs = ["Q waves"] * has_q_waves + ["reciprocal depression"] * reciprocal
        change += f" with {join_words(signs)}" if signs else ""
        stage = "acute or recent" if has_q_waves else "acute"
        text = f"{change}, consider {stage} {territory} infarct (STEMI)"
    if all(pattern.is_contradicted for pattern in patterns):
        text += f"; {CONTRADICTION}"
    return Line(f"ACUTE {sign} {territory}", capitalize(text), urgency=IMMEDIATE)


def _locate_infarcts(features: EcgFeatures) -> dict[str, str]:
    """Name each site, by the code of its main wall. Adjacent walls make one site."""
    codes = features.codes
    is_lateral = not codes.isdisjoint({"LMI", "MI_LATERAL"})
    is_posterior = "MI_POSTERIOR" in codes
    anterolateral = features.sum_statements("ALMI", "INJAL", "INJLA")
    inferolateral = features.sum_statements("ILMI", "IPLMI", "INJIL")
    sites = {}
    if "AMI" in codes:
        sites["AMI"] = "anterior"
        if is_lateral and ("IMI" not in codes or anterolateral >= inferolateral):
            sites["AMI"] = "anterolateral"
            is_lateral = False
        elif features.sum_statements("ASMI", "INJAS") > features.sum_statements("AMI"):
            sites["AMI"] = "anteroseptal"
    if "IMI" in codes:
        sites["IMI"] = INFERIOR_SITES[is_posterior, is_lateral]
        return sites
    if is_lateral:
        sites["MI_LATERAL"] = "lateral"
    if is_posterior:
        sites["MI_POSTERIOR"] = "posterior"
    return sites


def _build_infarct_line(code: str, site: str, features: EcgFeatures, *, has_alarm: bool) -> Line:
    # The network gives one stage for the whole ECG, which an alarm elsewhere takes or refutes.
    stage = None if has_alarm else features.infarct_stage
    is_probable = (features.probabilities.get(code) or 0) >= MIN_PROBABLE_INFARCT
    if stage == "old" and not is_probable:
        stage = None
    text = f"{site} infarct, {STAGE_DESCRIPTIONS[stage]}"
    injury = features.sum_statements(*INJURY_STATEMENTS.get(code, ()))
    if injury > features.sum_statements(*INFARCT_STATEMENTS.get(code, ())):
        text = f"{site} subendocardial injury or non-Q-wave infarct"
        text += f", {STAGE_DESCRIPTIONS[stage]}" if stage == "acute" else ""
    if not is_probable:
        return Line(code, f"Possible {text}", urgency=SOON)
    # The network mistakes the strain pattern of hypertrophy for an acute stage.
    is_acute = stage == "acute" and "LVH" not in features.codes
    return Line(code, capitalize(text), urgency=IMMEDIATE if is_acute else SOON)
