"""List the installed custom heads."""

from contextlib import suppress
from pathlib import Path

from ...shared.models.card import ModelCard
from ...shared.models.loader import get_user_model_directory
from .settings import CARD_KEY


def list_custom_heads() -> list[str]:
    """Return the sorted names of the custom heads in `$ECGID_MODELS`."""
    directory = get_user_model_directory()
    names = []
    for path in sorted(Path(directory).glob("*.json")) if directory else ():
        with suppress(ValueError, TypeError, KeyError):  # a JSON file that is no model card
            if CARD_KEY in ModelCard.read(path).settings:
                names.append(path.stem)
    return names
