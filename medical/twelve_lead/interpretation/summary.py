"""Assembly of the lines in their conventional order, and the summary line."""

from dataclasses import dataclass, replace

from ...urgency import NO_FINDING
from .depolarisation import iter_axis_lines, iter_conduction_lines, iter_hypertrophy_lines
from .infarction import iter_infarction_lines
from .lines import EcgFeatures, Line, Severity, join_words, uncapitalize
from .repolarisation import iter_qt_lines, iter_st_t_lines
from .rhythm import iter_rhythm_lines

SECTIONS = (
    iter_rhythm_lines,
    iter_conduction_lines,
    iter_axis_lines,
    iter_hypertrophy_lines,
    iter_infarction_lines,
    iter_st_t_lines,
    iter_qt_lines,
)
SUMMARIES = {
    Severity.NORMAL: "Normal ECG",
    Severity.VARIANT: "Otherwise normal ECG",
    Severity.BORDERLINE: "Borderline ECG",
    Severity.ABNORMAL: "Abnormal ECG",
}
INCOMPLETE_SUMMARY = "Limited ECG: nothing abnormal in what could be assessed"
# Common in healthy people, if the network calls the ECG normal and there is no other finding.
NORMAL_VARIANT_CODES = frozenset({"IRBBB", "LVOLT limb", "CD"})
ECTOPY_CODES = frozenset({"PAC", "PVC"})  # likewise, but only a single beat
UNCLEAR_CODE = "UNCLEAR"
MAX_NORMAL_INFARCT_PROBABILITY = 0.2
MAX_VARIANT_INFARCT_PROBABILITY = 0.05  # for `NORMAL_VARIANT_CODES`


@dataclass(frozen=True)
class Interpretation:
    lines: tuple[Line, ...]
    is_complete: bool = True  # see `EcgFeatures`

    @property
    def severity(self) -> Severity:
        return max(line.severity for line in self.lines)

    @property
    def urgency(self) -> int:
        return max(line.urgency for line in self.lines)

    def format_texts(self) -> tuple[str, ...]:
        return tuple(line.text for line in self.format_lines())

    def format_lines(self) -> list[Line]:
        """Merge the rhythm with what modifies it, and append the summary."""
        lines = [line for line in self.lines if not line.modifies_rhythm]
        if modifiers := [line for line in self.lines if line.modifies_rhythm]:
            index = self.lines.index(modifiers[0]) - 1
            rhythm = lines[index]
            words = join_words([uncapitalize(line.text) for line in modifiers])
            separator = " and" if " with " in rhythm.text else " with"
            if "," in rhythm.text:
                separator = "; with"
            lines[index] = Line(
                rhythm.code,
                f"{rhythm.text}{separator} {words}",
                max(line.severity for line in (rhythm, *modifiers)),
                max(line.urgency for line in (rhythm, *modifiers)),
            )
        is_limited = not self.is_complete and self.severity <= Severity.VARIANT
        summary = INCOMPLETE_SUMMARY if is_limited else SUMMARIES[self.severity]
        return [*lines, Line("SUMMARY", summary, self.severity, NO_FINDING)]


def interpret_features(features: EcgFeatures) -> Interpretation:
    """List rhythm, conduction, axis, hypertrophy, infarction and repolarisation, in this order."""
    lines = [line for iter_lines in SECTIONS for line in iter_lines(features)]
    if any(line.severity == Severity.ABNORMAL for line in lines):  # too vague beside a definite one
        lines = [line for line in lines if line.code != "CD"]
    infarct_probability = features.probabilities.get("MI") or 0
    is_clearly_normal = (
        "NORM" in features.codes and infarct_probability < MAX_VARIANT_INFARCT_PROBABILITY
    )
    if is_clearly_normal and sum(line.severity > Severity.VARIANT for line in lines) == 1:
        lines = [_demote_normal_variant(line, features) for line in lines]
    is_unremarkable = all(line.severity <= Severity.VARIANT for line in lines)
    if is_unremarkable and (text := _describe_doubt(features)):
        lines.append(Line(UNCLEAR_CODE, text, Severity.BORDERLINE))
    return Interpretation(tuple(lines), features.is_complete)


def _demote_normal_variant(line: Line, features: EcgFeatures) -> Line:
    is_isolated_beat = line.code in ECTOPY_CODES and features.has_isolated_ectopy
    if line.code in NORMAL_VARIANT_CODES or is_isolated_beat:
        return replace(line, severity=Severity.VARIANT, urgency=NO_FINDING)
    return line


def _describe_doubt(features: EcgFeatures) -> str | None:
    """Describe why an ECG without a definite abnormality cannot be called normal."""
    probabilities = features.probabilities
    if (probabilities.get("MI") or 0) >= MAX_NORMAL_INFARCT_PROBABILITY:
        return "Cannot rule out infarct"
    if "ABQRS" in features.codes:
        return "Non-specific QRS abnormality"
    if probabilities.get("NORM") is None:
        is_normal = not features.codes.isdisjoint({"SR", "SBRAD", "STACH", "SARRH"})
    else:
        is_normal = "NORM" in features.codes
    return None if is_normal else "Minor non-specific changes"
