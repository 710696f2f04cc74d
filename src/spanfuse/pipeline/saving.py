"""A model as a folder: model.json for people and for the version, and the model itself as plain arrays."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from spanfuse.errors import InputError
from spanfuse.pipeline import archive

FORMAT = 1
DESCRIPTION, ARRAYS = "model.json", "model.safetensors"


def save_model(model: Any, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    description = {
        "format": FORMAT,
        "model": model.recipe,
        "selected": model.selected,
        "classes": model.classes,
        "sources": {name: asdict(timing) for name, timing in model.layout.sources.items()},
        "window": model.layout.window,
        "reading": model.reading,
        "held_out": model.card,
    }
    strict = json.loads(json.dumps(description), parse_constant=lambda _: None)  # JSON has no NaN
    (folder / DESCRIPTION).write_text(json.dumps(strict, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    (folder / ARRAYS).write_bytes(archive.dump(model))


def load_model(folder: str | Path, trust_code: bool = False) -> Any:
    """Open a model's folder, or the output folder that holds it. No pickle is read.

    A user's own network is imported only with `trust_code`.
    """
    folder = Path(folder).expanduser()
    if folder.name in (DESCRIPTION, ARRAYS):
        folder = folder.parent
    if (folder / "model" / DESCRIPTION).is_file():
        folder /= "model"
    if not (folder / DESCRIPTION).is_file():
        raise InputError(f"{folder} is not a saved model: it has no {DESCRIPTION}. Give the model folder of a run.")
    try:
        stored = json.loads((folder / DESCRIPTION).read_bytes())["format"]
        if stored != FORMAT:
            raise InputError(f"{folder} is in model format {stored}; this spanfuse reads {FORMAT}. Upgrade spanfuse.")
        return archive.load(folder / ARRAYS, trust_code)
    except (OSError, archive.DamageError, json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        advice = "Copy the whole folder again; if a newer spanfuse saved it, upgrade."
        raise InputError(f"the model in {folder} is damaged ({error}). {advice}") from error
