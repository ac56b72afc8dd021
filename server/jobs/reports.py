"""Build a job's report from what was stored, so that a signature covers only what was read."""

import json
from dataclasses import replace
from typing import Any

from ...medical.heads import HEADS
from ...medical.report_blocks import apply_sign_off, build_signable_report
from ...medical.sign_off import SignOff
from ...shared.report import Block, Heading, PageBreak, Report, Text
from ...shared.report.serialization import decode_report
from ..serialization import serialize_result
from .cache import JobWorkspace
from .records import DecryptedJob
from .repository import JobRepository

RETRIAGE_NOTE = (
    "A newer analysis gave the findings in the next lines. The rest shows the stored one."
)
NEW_ANALYSIS_TITLE = "A new analysis by the installed model, which no sign-off covers"


def build_job_report(
    jobs: JobRepository, workspace: JobWorkspace, job: DecryptedJob, new_result: Any = None
) -> Report:
    """Build the report of the finished `job`, with its sign-off.

    `new_result` is a new analysis with more content, such as a comparison. Its report replaces the
    stored one if the findings are equal, and otherwise follows it.
    """
    sign_off = job.sign_off or SignOff(reader=job.reviewed_by)
    if job.head == "holter":
        return apply_sign_off(_build_holter_report(workspace, job), sign_off)
    snapshot = jobs.read_snapshot(job)
    if snapshot and new_result is None:
        return apply_sign_off(decode_report(snapshot), sign_off)
    new_report = build_report(job, new_result or workspace.get_result(), workspace)
    if is_reproduced(jobs, workspace, job):
        return apply_sign_off(new_report, sign_off)
    if snapshot:
        stored_report = decode_report(snapshot)
    else:  # release 0.1.0 stored no report
        blocks = [Text(f"Urgency: {job.urgency}", bold=True), *map(Text, job.summary)]
        recording = workspace.get_recording()
        stored_report = replace(new_report, blocks=blocks)
        stored_report = build_signable_report(stored_report, job.get_patient(recording), recording)
    new_blocks: list[Block] = [PageBreak(), Heading(NEW_ANALYSIS_TITLE), *new_report.blocks]
    stored_report = apply_sign_off(stored_report, sign_off)
    return replace(stored_report, blocks=[*stored_report.blocks, *new_blocks])


def build_report(job: DecryptedJob, result: Any, workspace: JobWorkspace) -> Report:
    """Build the unconfirmed report of `result`. A head without a report gets its text form."""
    head = HEADS[job.head]
    recording = workspace.get_recording()
    patient = job.get_patient(recording)
    if head.has_report:
        report = head.build_report(result, job.input)
    else:
        lines = map(str.strip, head.describe(result).splitlines())
        blocks = [Text(line[:1].upper() + line[1:]) for line in lines]
        report = Report(head.title, blocks, job.input)
    return build_signable_report(report, patient, recording)


def is_reproduced(jobs: JobRepository, workspace: JobWorkspace, job: DecryptedJob) -> bool:
    """Check that the installed model gives the stored result of `job`."""
    stored_data = json.loads(jobs.read_result_json(job))
    new_data = serialize_result(workspace.get_result())
    return stored_data | {"sign_off": None} == new_data | {"sign_off": None}


def _build_holter_report(workspace: JobWorkspace, job: DecryptedJob) -> Report:
    report = build_report(
        job, replace(workspace.restore_holter(job), sign_off=SignOff()), workspace
    )
    if not job.retriage:
        return report
    notes = [Text(line, True) for line in (RETRIAGE_NOTE, *job.retriage.lines)]
    return replace(report, blocks=[*notes, *report.blocks])
