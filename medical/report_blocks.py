"""The blocks that all clinical reports share: the patient, the recording time and the sign-off."""

from dataclasses import replace
from datetime import datetime, timedelta

from ..shared.patient import Patient
from ..shared.recording import Recording
from ..shared.report import Facts, Report
from .sign_off import SignOff

NOT_RECORDED = "not recorded"
STATUS_NAME = "Status"  # identifies the sign-off block, also in stored reports


def build_patient_facts(patient: Patient, recording: Recording) -> Facts:
    """Build the patient block: identifier, age, sex and the time of recording."""
    return Facts(
        [
            ("Patient ID", patient.id or NOT_RECORDED),
            ("Age, sex", describe_demographics(patient)),
            ("Recorded", describe_recording_time(recording)),
        ]
    )


def build_sign_off_facts(sign_off: SignOff) -> Facts:
    """Build the sign-off block: the status and, once confirmed, the reader and the conclusion."""
    items = [(STATUS_NAME, describe_sign_off(sign_off))]
    if sign_off.conclusion:
        # One paragraph, so that an edited interpretation leaves room for the ECG on its page.
        lines = filter(None, map(str.strip, sign_off.conclusion.splitlines()))
        items.append(("Conclusion", " · ".join(lines)))
    return Facts(items)


def build_signable_report(report: Report, patient: Patient, recording: Recording) -> Report:
    """Prepend the patient block and an unconfirmed sign-off block, unless `report` has them."""
    if _find_sign_off_index(report) is not None:
        return report
    blocks = [build_patient_facts(patient, recording), build_sign_off_facts(SignOff())]
    return replace(report, blocks=[*blocks, *report.blocks], subject=patient.id or report.subject)


def apply_sign_off(report: Report, sign_off: SignOff) -> Report:
    """Replace the sign-off block of a report from `build_signable_report`."""
    index = _find_sign_off_index(report)
    assert index is not None
    blocks = list(report.blocks)
    blocks[index] = build_sign_off_facts(sign_off)
    return replace(report, blocks=blocks)


def _find_sign_off_index(report: Report) -> int | None:
    for index, block in enumerate(report.blocks):
        if isinstance(block, Facts) and STATUS_NAME in dict(block.items):
            return index
    return None


def describe_demographics(patient: Patient) -> str:
    """Format the age and sex, such as "58 years, female"."""
    if patient.age_years is None and patient.sex is None:
        return NOT_RECORDED
    age = f"age {NOT_RECORDED}" if patient.age_years is None else f"{patient.age_years:g} years"
    return f"{age}, {patient.sex or f'sex {NOT_RECORDED}'}"


def describe_recording_time(recording: Recording) -> str:
    """Format the clock time at which `recording` starts."""
    offset = timedelta(seconds=recording.start_s)
    if recording.start_time:
        return f"{recording.start_time + offset:%Y-%m-%d %H:%M:%S %Z}".strip()
    if recording.start_time_of_day is not None:
        start_time = datetime.combine(datetime.min, recording.start_time_of_day) + offset
        return f"{start_time:%H:%M:%S}, date {NOT_RECORDED}"
    return f"time {NOT_RECORDED}"


def describe_sign_off(sign_off: SignOff) -> str:
    """Format the status, with the reader and the time of confirmation."""
    if not sign_off.is_confirmed:
        return "Unconfirmed: not reviewed by a clinician"
    time = f" on {sign_off.signed_at:%Y-%m-%d %H:%M %Z}".rstrip() if sign_off.signed_at else ""
    return f"Confirmed by {sign_off.reader}{time}"
