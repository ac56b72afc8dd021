"""The source of each public data set, and which of its published files the loaders need."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...errors import EcgidError
from .conversion import convert_ludb, extract_mmash, write_bidmc_index, write_ptbxl_subset


@dataclass(frozen=True, kw_only=True)
class PhysioNetSource:
    """The files of a PhysioNet project that a loader reads."""

    project: str  # NAME/VERSION, relative to the base URL
    path_pattern: str  # a regular expression for the required paths in SHA256SUMS.txt
    unlisted_paths: tuple[str, ...] = ()  # required, but absent from SHA256SUMS.txt
    convert: Callable[[Path], None] | None = None  # receives the data set's directory


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """A data set. `name` is its subdirectory of the data directory."""

    name: str
    title: str
    source: PhysioNetSource | None = None  # None if it must be obtained manually
    note: str = ""  # how it differs from the model cards' data, or why it has no source


def _define_physionet_dataset(name: str, title: str, path_pattern: str, note: str = "") -> Dataset:
    source = PhysioNetSource(project=f"{name}/1.0.0", path_pattern=path_pattern)
    return Dataset(name=name, title=title, source=source, note=note)


_ANNOTATED_RECORD_PATTERN = r"\d{3}\.(hea|dat|atr)"
_UNSUPPORTED_LAYOUT = "On PhysioNet, but the loader cannot read the published layout"
_EXTERNAL_SOURCE = "Obtain it from its authors, and convert it"

DATASETS = (
    _define_physionet_dataset("afdb", "MIT-BIH AF", r"\d{5}\.(hea|atr|qrs)"),
    _define_physionet_dataset("afpdb", "PAF prediction challenge", r"[np]\d\d\.(hea|dat)"),
    Dataset(
        name="apnea-ecg",
        title="Apnea-ECG",
        source=PhysioNetSource(
            project="apnea-ecg/1.0.0",
            path_pattern=r"[abcx]\d\d\.(apn|qrs)",
            unlisted_paths=tuple(f"x{number:02}.apn" for number in range(1, 36)),
        ),
        note="The cards used a second-hand copy of the beat times.",
    ),
    Dataset(
        name="bidmc",
        title="BIDMC",
        source=PhysioNetSource(
            project="bidmc/1.0.0", path_pattern=r"bidmc\d\d\.(hea|dat)", convert=write_bidmc_index
        ),
        note="The cards used 40 of the 53 records, with other test patients.",
    ),
    _define_physionet_dataset(
        "challenge-2013",
        "PhysioNet Challenge 2013",
        r"set-a/a\d\d\.(hea|dat|fqrs)",
        "The cards used 50 of the 75 records.",
    ),
    _define_physionet_dataset(
        "challenge-2017",
        "PhysioNet Challenge 2017",
        r"training/(REFERENCE-v3\.csv|A\d\d/A\d{5}\.(hea|mat))",
        "The cards used 7,310 of the 8,528 records.",
    ),
    _define_physionet_dataset("chf2db", "Heart-failure RR intervals", r"chf\d{3}\.ecg"),
    _define_physionet_dataset("ecgiddb", "ECG-ID", r"Person_\d\d/rec_\d+\.(hea|dat)"),
    Dataset(
        name="edb",
        title="European ST-T excerpts of the QT database",
        source=PhysioNetSource(project="qtdb/1.0.0", path_pattern=r"sele\d{4}\.(hea|dat|atr)"),
        note="The cards used 8 of the 33 excerpts.",
    ),
    _define_physionet_dataset(
        "eegmat",
        "EEG during mental arithmetic",
        r"Subject\d\d_[12]\.edf",
        "The cards used 30 of the 36 subjects.",
    ),
    _define_physionet_dataset("ltafdb", "Long-term AF", r"\d{2,3}\.(hea|atr)"),
    Dataset(
        name="ludb",
        title="LUDB",
        source=PhysioNetSource(
            project="ludb/1.0.1",
            path_pattern=r"data/\d+\.(hea|dat|i{1,3}|av[rlf]|v[1-6])",
            convert=convert_ludb,
        ),
        note="The cards used 160 of the 200 records.",
    ),
    _define_physionet_dataset("mitdb", "MIT-BIH arrhythmia", _ANNOTATED_RECORD_PATTERN),
    Dataset(
        name="mmash",
        title="MMASH",
        source=PhysioNetSource(
            project="mmash/1.0.0", path_pattern=r"MMASH\.zip", convert=extract_mmash
        ),
        note="The cards used 11 of the 22 subjects.",
    ),
    _define_physionet_dataset("nsr2db", "Normal sinus RR intervals", r"nsr\d{3}\.ecg"),
    _define_physionet_dataset("nstdb", "MIT-BIH noise stress", r"(bw|em|ma)\.(hea|dat)"),
    Dataset(
        name="ptb-xl",
        title="PTB-XL",
        source=PhysioNetSource(
            project="ptb-xl/1.0.1",
            path_pattern=(
                r"(ptbxl_database|scp_statements)\.csv|records[15]00/\d{5}/\d{5}_[lh]r\.(hea|dat)"
            ),
            convert=write_ptbxl_subset,
        ),
        note="Also writes the subset ptbxl, with other records than the cards used.",
    ),
    _define_physionet_dataset("slpdb", "MIT-BIH polysomnographic", r"slp\d\d[abx]?\.(ecg|st)"),
    _define_physionet_dataset("svdb", "MIT-BIH supraventricular", _ANNOTATED_RECORD_PATTERN),
    _define_physionet_dataset("vfdb", "MIT-BIH malignant ventricular", _ANNOTATED_RECORD_PATTERN),
    Dataset(
        name="drivedb",
        title="Stress recognition in drivers",
        note=f"{_UNSUPPORTED_LAYOUT}: it needs tables of RR intervals and road segments.",
    ),
    *(
        Dataset(name=name, title=title, note=f"{_EXTERNAL_SOURCE} to {layout}.")
        for name, title, layout in (
            ("advitam", "AdVitam", "one table of features"),
            ("distracted-driving", "Distracted driving", "one table for each driver"),
            ("heartprint", "Heartprint", "WFDB records with an index"),
            ("mimic-perform-af", "MIMIC PERform AF", "WFDB records named by rhythm"),
            ("vitaldb", "VitalDB arrhythmia", "one table of beats for each case"),
        )
    ),
)


def get_source(name: str) -> PhysioNetSource:
    """Return the source of the data set `name`. Raises `EcgidError` if it has none."""
    dataset = next((dataset for dataset in DATASETS if dataset.name == name), None)
    if dataset is None:
        names = ", ".join(dataset.name for dataset in DATASETS if dataset.source)
        raise EcgidError(f"There is no data set '{name}'; the downloadable ones are: {names}.")
    if dataset.source is None:
        raise EcgidError(f"The data set '{name}' cannot be downloaded. {dataset.note}")
    return dataset.source
