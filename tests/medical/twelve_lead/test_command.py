"""`ecgid medical diagnose`."""

import csv
import json

import numpy as np
import pypdfium2
import pytest
from fhir.resources.R4B.diagnosticreport import DiagnosticReport

from ecgid.shared.simulation.ecg import simulate_ecg

NORMAL = "formats/dicom/anonymous_ecg.dcm"
OLD_ANTERIOR = "formats/hl7_aecg/Example_aECG.xml"
ACUTE_INFERIOR = "formats/philips_sierra/129DYPRG.XML"


def test_html_pdf_and_fhir_reports(ecgid, data, tmp_path):
    html_path = tmp_path / "ecg.html"
    pdf_path = tmp_path / "ecg.pdf"
    fhir_path = tmp_path / "ecg.json"
    options = ["--report", html_path, "--report", pdf_path, "--fhir", fhir_path]
    options += ["--age", 50, "--sex", "Male"]
    (line,) = ecgid("medical", "diagnose", data / ACUTE_INFERIOR, *options, "--json").lines
    (finding,) = (finding for finding in line["findings"] if finding["code"] == "IMI")
    assert next(iter(finding["evidence"]["leads"])) in ("II", "III", "aVF")
    for text in ("inferior ST elevation", "right coronary", "25 mm/s", "V6"):
        assert text in html_path.read_text()
    first_page = pypdfium2.PdfDocument(pdf_path)[0].get_textpage().get_text_range()
    for text in ("1112010721168bdc", "Unconfirmed", "STEMI", "Abnormal ECG", "Acute MI", "25 mm/s"):
        assert text in first_page
    assert "Probability" not in first_page

    report = DiagnosticReport.model_validate(json.loads(fhir_path.read_text()))
    references = {f"#{observation.id}" for observation in report.contained}
    assert {result.reference for result in report.result} == references
    observations = {
        observation.code.coding[0].code: observation
        for observation in report.contained
        if observation.code.coding
    }
    assert observations["8633-0"].valueQuantity.value == line["measurements"]["qrs_ms"]
    assert observations["76634-5"].valueQuantity.value == line["measurements"]["qtc_ms"]
    heart_rate = observations["8867-4"]
    assert heart_rate.category[0].coding[0].code == "vital-signs"
    assert heart_rate.subject.identifier.value == "1112010721168bdc"
    assert str(heart_rate.effectiveDateTime) == "2011-12-01"
    assert (report.status, "STEMI" in report.conclusion) == ("preliminary", True)

    rerun = ecgid("medical", "diagnose", data / NORMAL, *options)
    assert rerun.status == 2
    assert "--overwrite" in rerun.err


def test_worklist_is_sorted_by_urgency(ecgid, data, tmp_path):
    malformed_path = tmp_path / "malformed.xml"
    malformed_path.write_text("<")
    paths = [data / NORMAL, malformed_path, data / OLD_ANTERIOR, data / ACUTE_INFERIOR]
    input_names = list(map(str, paths))
    run = ecgid("medical", "diagnose", *paths, "--worklist", tmp_path / "list.csv", "--json")
    assert (run.status, [line["input"] for line in run.lines]) == (2, input_names)
    rows = list(csv.DictReader((tmp_path / "list.csv").read_text().splitlines()))
    assert [row["input"] for row in rows] == input_names[::-1]
    assert [row["urgency"] for row in rows] == ["immediate", "soon", "not read", "no finding"]


def test_sex_option_rejects_several_inputs(ecgid, data):
    run = ecgid("medical", "diagnose", data / "formats/philips_sierra", "--sex", "male")
    assert run.status == 2
    assert "one recording" in run.err


def test_unknown_unit_warning_names_the_flag_except_in_reports(ecgid, tmp_path):
    path = tmp_path / "counts.csv"
    np.savetxt(path, 200 * simulate_ecg(1, 10).read()[0], "%.1f", header="I", comments="")
    command = ["medical", "diagnose", path, "--rate", 250]
    assert "--units" in ecgid(*command, "--report", tmp_path / "ecg.html", "--fhir", tmp_path).out
    for output_path in (tmp_path / "ecg.html", *tmp_path.glob("*.json")):
        assert "calibration is unknown" in output_path.read_text()
        assert "units" not in output_path.read_text().replace("unitsofmeasure", "")
    (fhir_path,) = tmp_path.glob("*.json")
    DiagnosticReport.model_validate_json(fhir_path.read_text())
    assert "--units" in ecgid(*command, "--json").lines[0]["warnings"][-1]


def test_confirmed_report_with_a_previous_ecg(ecgid, data, tmp_path):
    options = ["--reader", "reader-1", "--conclusion", "Agreed", "--previous", data / NORMAL]
    options += ["--report", tmp_path / "ecg.html", "--fhir", tmp_path / "ecg.json"]
    (line,) = ecgid("medical", "diagnose", data / ACUTE_INFERIOR, *options, "--json").lines
    assert line["comparison"]["patient_match"] == "different"
    page = (tmp_path / "ecg.html").read_text()
    for text in ("Confirmed by reader-1", "Agreed", "another patient", "the previous one in red"):
        assert text in page
    report = DiagnosticReport.model_validate_json((tmp_path / "ecg.json").read_text())
    assert (report.status, report.resultsInterpreter[0].display) == ("final", "reader-1")


def test_manifest_overrides_the_file_and_a_flag_the_manifest(ecgid, data, tmp_path):
    manifest = tmp_path / "patients.csv"
    rows = [f"{data / NORMAL};007;;M", f"{data / OLD_ANTERIOR};;61,5;unknown"]
    manifest.write_text("\n".join(["File;Patient ID;Age;Gender", *rows]))
    command = ["medical", "diagnose", "--manifest", manifest, "--json"]
    assert [line["patient"] for line in ecgid(*command).lines] == [
        {"age_years": 42, "sex": "male", "id": "007"},
        {"age_years": 61.5, "sex": "male", "id": "SBJ-123"},
    ]
    (line,) = ecgid(*command, data / NORMAL, "--sex", "female").lines
    assert line["patient"] == {"age_years": 42, "sex": "female", "id": "007"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,age\na.csv,old", "row of a.csv: The age must be a number"),
        ("file,age\na.csv,200", "row of a.csv: The age must be between"),
        ("file,age\na.csv,20\na.csv,30", "twice"),
        ("file,years\na.csv,20", "none of the columns"),
    ],
)
def test_invalid_manifest_names_the_cause(ecgid, tmp_path, content, message):
    (tmp_path / "patients.csv").write_text(content)
    run = ecgid("medical", "diagnose", "--manifest", tmp_path / "patients.csv")
    assert (run.status, message in run.err) == (2, True)
