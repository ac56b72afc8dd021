"""Train a custom head on a manifest of labelled recordings, and write its weights and card."""

from dataclasses import asdict

import numpy as np

from ....shared.errors import EcgidError
from ....shared.models.card import ModelCard
from ....shared.models.loader import load_model
from ....shared.models.registry import TrainOptions
from ....shared.readers import ReadOptions
from ....shared.training.export import export_model
from ....shared.training.half_precision import convert_weights_to_float16
from ...custom.inputs import describe_leads
from ...custom.settings import CARD_KEY, HeadSettings, validate_head_name
from .examples import FOLD_COUNT, CustomExamples, read_examples
from .fine_tuning import cross_validate
from .manifest import read_labelled_files
from .validation import Validation, fit_calibration, validate_outputs


def train_custom_head(
    name: str, options: TrainOptions, read_options: ReadOptions | None = None
) -> ModelCard:
    """Train the head `name`, write it to `options.output_directory`, and return its card.

    Without `read_options.leads`, it uses the leads that most of the recordings share.
    """
    if options.labelled_manifest is None:
        raise EcgidError("A custom head needs `labelled_manifest`.")
    validate_head_name(name)
    files = read_labelled_files(options.labelled_manifest)
    examples = read_examples(files, read_options or ReadOptions(), options.seed)
    options.output_directory.mkdir(parents=True, exist_ok=True)
    ensemble, outputs = cross_validate(examples, options.steps, options.seed)
    validation = validate_outputs(examples, outputs)
    settings = HeadSettings(
        **asdict(fit_calibration(outputs, examples.targets, examples.classes)),
        leads=list(examples.leads),
        in_millivolts=examples.in_millivolts,
        error_quantiles=validation.error_quantiles,
        beats_baseline=validation.beats_baseline,
    )
    card = _build_card(name, examples, settings, validation)
    inputs = [array[:3] for array in examples.inputs]
    convert_weights_to_float16(export_model(ensemble, inputs, card, options.output_directory).path)
    return card


def _build_card(
    name: str, examples: CustomExamples, settings: HeadSettings, validation: Validation
) -> ModelCard:
    """Build the card. It holds counts only, and no patient or file name."""
    targets = examples.targets
    if examples.classes:
        counts = zip(examples.classes, targets.sum(0), strict=True)
        labels = "the classes " + ", ".join(f"'{label}' ({count:.0f})" for label, count in counts)
    else:
        labels = (
            f"a number with mean {targets.mean():.4g} and standard deviation {targets.std():.4g}"
        )
    comparison = "beats" if validation.beats_baseline else "does not beat"
    baseline_name = validation.metrics[0].baseline
    weaknesses = [
        "Validated on the patients and devices of the training data only, and calibrated to their "
        "distribution of labels.",
        "A confounder that shows in the trace, such as the device, the ward or a treatment, can "
        "explain the accuracy.",
    ]
    if incomplete_count := np.isnan(examples.baseline_features).any(1).sum():
        weaknesses.append(f"The baseline lacks the age or sex of {incomplete_count} recordings.")
    return ModelCard(
        name=name,
        summary=f"A custom head for {labels}. It {comparison} the baseline, a {baseline_name}.",
        input=f"The median beat, intervals and beat timing of {describe_leads(examples.leads)}.",
        training_data=[
            f"Own data: {validation.metrics[0].count}",
            *load_model("diagnosis").card.training_data,
        ],
        protocol=(
            f"Fine-tuned from the diagnosis model, and cross-validated in {FOLD_COUNT} folds that "
            "share no patient. The head averages the folds' networks. It beats the baseline if "
            "the 95% interval of the improvement, by bootstrap over patients, is above zero."
        ),
        weaknesses=weaknesses,
        settings={CARD_KEY: asdict(settings)},
        figures=validation.metrics,
    )
