"""The adult limits for rates, intervals and axes, after the AHA/ACCF/HRS recommendations (2009)."""

from ....shared.patient import Patient

MIN_NORMAL_BPM = 60
MAX_NORMAL_BPM = 100
MIN_BENIGN_BPM = 50
MIN_ROUTINE_BPM = 40
MAX_ROUTINE_BPM = 150
MIN_WIDE_TACHYCARDIA_BPM = 130

MIN_NORMAL_PR_MS = 120
MAX_NORMAL_PR_MS = 200
MAX_BORDERLINE_PR_MS = 210
MAX_PRE_EXCITED_PR_MS = 160  # the delta wave's onset is gradual, so the PR interval is overstated
MAX_NORMAL_QRS_MS = 110
MIN_INCOMPLETE_RBBB_QRS_MS = 90
MIN_INCOMPLETE_LBBB_QRS_MS = 100
MIN_LBBB_MORPHOLOGY_QRS_MS = 140

MAX_SHORT_QTC_MS = 340
MIN_PROLONGED_QTC_MS = 480
MIN_MARKED_QTC_MS = 500

MIN_NORMAL_AXIS_DEG = -30
MAX_NORMAL_AXIS_DEG = 90
MAX_RIGHTWARD_AXIS_DEG = 100
MAX_LAFB_AXIS_DEG = -45
MIN_LEFT_AXIS_DEG = -90
SINUS_P_AXIS_RANGE_DEG = (-30, 110)
NORMAL_T_AXIS_RANGE_DEG = (-15, 105)
MAX_NORMAL_QRS_T_ANGLE_DEG = 90


def get_min_borderline_qtc_ms(patient: Patient) -> int:
    """Return the lower limit of a borderline QTc. An unknown sex takes the limit for women."""
    return 450 if patient.sex == "male" else 460
