"""List and download the public data sets that train and evaluate the models."""

import os
from pathlib import Path
from typing import Annotated

import typer

from ..output import JsonOption, format_count, print_notice, print_result
from ..progress import show_progress

app = typer.Typer()

DirectoryOption = Annotated[
    Path | None,
    typer.Option(help="The data directory. Default: ECGID_DATA, or an existing ../shared/data."),
]


@app.command("list")
def list_datasets(directory: DirectoryOption = None, as_json: JsonOption = False) -> None:
    """List the data sets, with their sources. Makes no network connection."""
    from ...shared.datasets.base import get_configured_directory
    from ...shared.datasets.download.catalogue import DATASETS

    for dataset in DATASETS:
        project = dataset.source.project if dataset.source else None
        has_directory = ((directory or get_configured_directory()) / dataset.name).is_dir()
        result = {
            "name": dataset.name,
            "title": dataset.title,
            "physionet_project": project,
            "has_directory": has_directory,
            "note": dataset.note,
        }
        text = (
            f"{dataset.name}: {dataset.title}; {f'PhysioNet {project}' if project else 'manual'};"
            f" {'directory exists' if has_directory else 'absent'}. {dataset.note}"
        )
        print_result(result, text.rstrip(), as_json)


@app.command("download")
def download_datasets(
    names: Annotated[
        list[str], typer.Argument(metavar="NAME...", help="Names from `ecgid data list`.")
    ],
    directory: DirectoryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Download data sets from PhysioNet and verify them. Repeat the command to resume."""
    from ...shared.datasets.base import get_configured_directory
    from ...shared.datasets.download.catalogue import get_source
    from ...shared.datasets.download.downloader import download_dataset
    from ...shared.errors import EcgidError

    if not (directory or os.environ.get("ECGID_DATA") or get_configured_directory().is_dir()):
        raise EcgidError("Set ECGID_DATA or --directory to the directory for the data sets.")
    for name in names:  # reject an invalid name before any transfer
        get_source(name)
    for name in names:
        with show_progress() as progress:
            result = download_dataset(name, directory or get_configured_directory(), progress)
        text = (
            f"{name}: {format_count(result.file_count, 'file')} in {result.directory},"
            f" {result.downloaded_count} downloaded"
        )
        if result.unverified_count:
            text += f", {result.unverified_count} without a published checksum"
        print_result(result, text, as_json)
    if directory:
        print_notice(f"Set ECGID_DATA={directory} to train or evaluate on this data.")
