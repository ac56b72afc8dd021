"""Train a model on the public data sets, or a custom head on your own labels.

Needs the train extra. To use the result, set ECGID_MODELS to the output directory.
"""

from pathlib import Path
from typing import Annotated

import typer


def run_command(
    name: Annotated[str, typer.Argument(help="A model name from `ecgid models`, or custom.")],
    output: Annotated[Path, typer.Option(help="Directory for the weights and card.")] = Path(
        "models"
    ),
    steps: Annotated[
        int | None, typer.Option(min=1, help="Number of training steps. Default: the recipe's.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Random seed.")] = 0,
    labelled: Annotated[
        Path | None,
        typer.Option(
            metavar="CSV",
            help="A manifest: patient,file,label for custom, or trips for a driver model.",
        ),
    ] = None,
    head_name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="For custom: the new head's name.")
    ] = None,
    lead: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="For custom: use only this lead; repeatable."),
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="For custom: the sampling rate of files that state none."),
    ] = None,
    units: Annotated[
        str | None,
        typer.Option(metavar="UNIT", help="For custom: uV, mV or V, for files that state none."),
    ] = None,
) -> None:
    from ...shared.errors import EcgidError
    from ...shared.models.registry import TrainOptions, import_training_module, train_model
    from ...shared.readers import ReadOptions

    options = TrainOptions(
        output_directory=output, steps=steps, seed=seed, labelled_manifest=labelled
    )
    if name == "custom":
        if labelled is None or head_name is None:
            raise EcgidError("A custom head needs --labelled and --name.")
        recipe = import_training_module("medical.training.custom.recipe")
        read_options = ReadOptions(rate_hz=rate, leads=tuple(lead or ()), units=units)
        card = recipe.train_custom_head(head_name, options, read_options)
        print(card.summary, *card.figures, sep="\n  ")
    elif head_name or lead or rate or units:
        raise EcgidError(
            f"--name, --lead, --rate and --units apply to custom only, not to '{name}'."
        )
    else:
        train_model(name, options)
    print(f"Wrote {head_name or name} to {output}. Set ECGID_MODELS={output} to use it.")
