"""From what the user names to a loaded model."""

import os
from pathlib import Path

from faceveil.card import ModelCard
from faceveil.errors import ModelUnavailable
from faceveil.faces import dlib_model, onnx_model
from faceveil.faces.manifest import HUB_MODELS, read_manifest
from faceveil.faces.model import FaceModel
from faceveil.thresholds import Thresholds

DEFAULT_MODEL = "sface"
_THRESHOLDS = {name: model.thresholds for name, model in HUB_MODELS.items()}
_THRESHOLDS["dlib"] = dlib_model.THRESHOLDS


def load_model(model: str | os.PathLike[str], device: str = "cpu") -> FaceModel:
    if model == "dlib":
        return dlib_model.load(device)
    if isinstance(model, str) and model in HUB_MODELS:
        return onnx_model.load(HUB_MODELS[model], model, device)
    folder = Path(model).expanduser().absolute()
    if not folder.is_dir():
        raise ModelUnavailable(
            f"{model} is neither a model folder nor one of the names {', '.join(_THRESHOLDS)}"
        )
    return onnx_model.load(read_manifest(folder), str(folder), device)


def thresholds_of(card: ModelCard) -> Thresholds:
    """A named model's thresholds come with the release, so that better ones reach old vaults."""
    return _THRESHOLDS.get(card.source or "", card.thresholds)
