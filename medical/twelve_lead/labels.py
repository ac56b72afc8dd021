"""The diagnostic labels by PTB-XL code, and the conditions for assessing them."""

from dataclasses import dataclass
from functools import lru_cache, partial

from ..urgency import NO_FINDING, ROUTINE, SOON
from . import statements as scp
from .lead_sets import UNNAMED_LEAD, list_unseen_territories

type Target = tuple[str, ...]  # a network output: whether any of these SCP statements applies


@dataclass(frozen=True)
class DiagnosticLabel:
    name: str
    statements: Target
    urgency: int = ROUTINE
    territory: str | None = None
    needs_millivolts: bool = False
    is_lead_independent: bool = False  # assessable in `UNNAMED_LEAD`
    is_rare: bool = False  # under 5 test records: it has a probability, but is never a finding


_Label = DiagnosticLabel
_VoltageLabel = partial(DiagnosticLabel, needs_millivolts=True)
_RhythmLabel = partial(DiagnosticLabel, is_lead_independent=True)
_SUPERCLASS = scp.STATEMENTS_BY_SUPERCLASS

AF_OR_FLUTTER = "AFIB/AFLT"  # not a finding itself: the likelier of the two is reported
ATRIAL_FIBRILLATION_CODES = ("AFIB", "AFLT")

LABELS = {
    "NORM": _Label("Normal pattern", ("NORM",), NO_FINDING),
    "MI": _Label("Myocardial infarction", _SUPERCLASS["MI"], SOON),
    "STTC": _Label("ST or T change", _SUPERCLASS["STTC"]),
    "CD": _Label("Conduction disturbance", _SUPERCLASS["CD"]),
    "HYP": _VoltageLabel("Hypertrophy", _SUPERCLASS["HYP"]),
    "AMI": _Label("Anterior infarction", scp.ANTERIOR_INFARCTION, SOON, "anterior"),
    "IMI": _Label("Inferior infarction", scp.INFERIOR_INFARCTION, SOON, "inferior"),
    "LMI": _Label("Isolated lateral infarction", ("LMI",), SOON, "lateral"),
    "PMI": _Label("Isolated posterior infarction", ("PMI",), SOON, "posterior", is_rare=True),
    "MI_LATERAL": _Label("Lateral infarction", scp.LATERAL_INFARCTION, SOON, "lateral"),
    "MI_POSTERIOR": _Label("Posterior infarction", scp.POSTERIOR_INFARCTION, SOON, "posterior"),
    "ISC": _Label("Ischaemic ST or T change, not localised", ("ISC_",), SOON),
    "ISCA": _Label("Anterior or lateral ischaemia", scp.ANTERIOR_ISCHAEMIA, SOON, "anterior"),
    "ISCI": _Label("Inferior ischaemia", scp.INFERIOR_ISCHAEMIA, SOON, "inferior"),
    "NST": _Label("Non-specific ST change", ("NST_",)),
    "STTC_OTHER": _Label("Other ST or T change", scp.OTHER_ST_T_CHANGES),
    "LNGQT": _Label("Long QT interval", ("LNGQT",)),
    "LVH": _VoltageLabel("Left ventricular hypertrophy", ("LVH",)),
    "RVH": _VoltageLabel("Right ventricular hypertrophy", ("RVH",)),
    "SEHYP": _VoltageLabel("Septal hypertrophy", ("SEHYP",), is_rare=True),
    "LAO/LAE": _Label("Left atrial enlargement", ("LAO/LAE",)),
    "RAO/RAE": _VoltageLabel("Right atrial enlargement", ("RAO/RAE",)),
    "CLBBB": _Label("Left bundle-branch block", ("CLBBB",), SOON),
    "ILBBB": _Label("Incomplete left bundle-branch block", ("ILBBB",)),
    "CRBBB": _Label("Right bundle-branch block", ("CRBBB",)),
    "IRBBB": _Label("Incomplete right bundle-branch block", ("IRBBB",)),
    "LAFB/LPFB": _Label("Left fascicular block", scp.FASCICULAR_BLOCKS),
    "LAFB": _Label("Left anterior fascicular block", ("LAFB",), territory="inferior"),
    "LPFB": _Label("Left posterior fascicular block", ("LPFB",), territory="inferior"),
    "IVCD": _Label("Non-specific intraventricular conduction delay", ("IVCD",)),
    "WPW": _Label("Ventricular pre-excitation", ("WPW",)),
    "AVB": _RhythmLabel("AV block", scp.AV_BLOCKS),
    "1AVB": _RhythmLabel("First-degree AV block", ("1AVB",)),
    "2AVB": _RhythmLabel("Second-degree AV block", ("2AVB",), SOON, is_rare=True),
    "3AVB": _RhythmLabel("Third-degree AV block", ("3AVB",), SOON, is_rare=True),
    "SR": _RhythmLabel("Sinus rhythm", ("SR",), NO_FINDING),
    "SARRH": _RhythmLabel("Sinus arrhythmia", ("SARRH",)),
    "STACH": _RhythmLabel("Sinus tachycardia", ("STACH",)),
    "SBRAD": _RhythmLabel("Sinus bradycardia", ("SBRAD",)),
    AF_OR_FLUTTER: _RhythmLabel("Atrial fibrillation or flutter", ATRIAL_FIBRILLATION_CODES, SOON),
    "AFIB": _RhythmLabel("Atrial fibrillation", ("AFIB",), SOON),
    "AFLT": _RhythmLabel("Atrial flutter", ("AFLT",), SOON),
    "SVARR": _RhythmLabel("Supraventricular arrhythmia", ("SVARR",)),
    "SVTAC": _RhythmLabel("Supraventricular tachycardia", ("SVTAC",), is_rare=True),
    "PSVT": _RhythmLabel("Paroxysmal supraventricular tachycardia", ("PSVT",), is_rare=True),
    "BIGU": _RhythmLabel("Bigeminy", ("BIGU",)),
    "TRIGU": _RhythmLabel("Trigeminy", ("TRIGU",), is_rare=True),
    "PACE": _Label("Paced rhythm", ("PACE",)),
    "PVC": _RhythmLabel("Premature ventricular beats", ("PVC",)),
    "PAC": _RhythmLabel("Premature atrial beats", ("PAC",)),
    "PRC(S)": _RhythmLabel("Premature complexes of unknown origin", ("PRC(S)",), is_rare=True),
    "LPR": _RhythmLabel("Long PR interval", ("LPR",)),
    "ABQRS": _Label("Abnormal QRS complex", ("ABQRS",)),
    "QWAVE": _Label("Q waves", ("QWAVE",)),
    "STD": _Label("ST depression", ("STD_",)),
    "STE": _Label("Non-specific ST elevation", ("STE_",), is_rare=True),
    "NDT": _Label("Non-diagnostic T abnormality", ("NDT",)),
    "NT": _Label("Non-specific T change", ("NT_",)),
    "TAB": _Label("T abnormality", ("TAB_",), is_rare=True),
    "LOWT": _VoltageLabel("Low T waves", ("LOWT",)),
    "INVT": _Label("Inverted T waves", ("INVT",)),
    "DIG": _Label("Digitalis effect", ("DIG",)),
    "VCLVH": _VoltageLabel("Voltage criteria for hypertrophy", ("VCLVH",)),
    "LVOLT": _VoltageLabel("Low QRS voltage", ("LVOLT",)),
    "HVOLT": _VoltageLabel("High QRS voltage", ("HVOLT",)),
}
CODES = tuple(LABELS)
SUPERCLASSES = tuple(scp.STATEMENTS_BY_SUPERCLASS)

# Each statement, then each label that groups several.
TARGETS: tuple[Target, ...] = (
    *((statement,) for statement in scp.STATEMENTS),
    *(label.statements for label in LABELS.values() if len(label.statements) > 1),
)
TARGET_INDEX_BY_CODE = {code: TARGETS.index(label.statements) for code, label in LABELS.items()}
# The network's outputs are the logits of `TARGETS`, and then these.
ACUTE_INDEX, FEMALE_INDEX, AGE_INDEX = range(len(TARGETS), len(TARGETS) + 3)
OUTPUT_COUNT = AGE_INDEX + 1

# A statement is assessed if the narrowest label that contains it is.
CODE_BY_STATEMENT = {
    statement: code
    for code in sorted(CODES, key=lambda code: -len(LABELS[code].statements))
    for statement in LABELS[code].statements
}


@dataclass(frozen=True)
class NotAssessed:
    code: str
    name: str
    reason: str


@lru_cache
def list_not_assessed(leads: tuple[str, ...], in_millivolts: bool) -> tuple[NotAssessed, ...]:
    """List the labels that the network cannot assess from `leads`, each with the reason."""
    unseen_territories = list_unseen_territories(leads)
    excluded = []
    for code, label in LABELS.items():
        if UNNAMED_LEAD in leads and not label.is_lead_independent:
            excluded.append(NotAssessed(code, label.name, "the lead is not a standard one"))
        elif label.territory in unseen_territories:
            excluded.append(NotAssessed(code, label.name, "the leads do not cover this territory"))
        elif label.needs_millivolts and not in_millivolts:
            excluded.append(NotAssessed(code, label.name, "the unit is unknown"))
    return tuple(excluded)
