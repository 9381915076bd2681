"""A face model's files and preprocessing: from a folder's `model.toml`, or built in."""

import tomllib
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from faceveil.errors import BadInput, ModelUnavailable
from faceveil.files import read_text
from faceveil.thresholds import Thresholds

_MAX_BYTES = 2**20


@dataclass(frozen=True)
class HubFile:
    repository: str
    name: str
    sha256: str


@dataclass(frozen=True)
class Manifest:
    name: str
    detector: Path | HubFile
    embedder: Path | HubFile
    size: int
    mean: tuple[float, ...]  # RGB, on the 0-255 scale
    std: tuple[float, ...]
    thresholds: Thresholds
    crop: str = "aligned"  # or "box"
    margin: float = 0.0  # around a box, as a share of its side
    channels: str = "rgb"  # or "bgr"

    @property
    def preprocessing(self) -> str:
        numbers = " ".join(f"{value:.6f}" for value in (*self.mean, *self.std, self.margin))
        return f"{self.size} {self.crop} {self.channels} {numbers}"


_YUNET = HubFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
# SFace's published threshold, taken as 1e-3, with the steps measured on MobileFaceNet.
_ESTIMATES = Thresholds({1e-3: 0.363, 1e-4: 0.43, 1e-5: 0.49}, estimated=True)

HUB_MODELS = {
    "sface": Manifest(
        "sface",
        _YUNET,
        HubFile(
            "opencv/face_recognition_sface",
            "face_recognition_sface_2021dec.onnx",
            "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
        ),
        size=112,
        mean=(0.0,) * 3,
        std=(1.0,) * 3,
        thresholds=_ESTIMATES,
    ),
    "auraface": Manifest(
        "auraface",
        _YUNET,
        HubFile(
            "fal/AuraFace-v1",
            "glintr100.onnx",
            "a7933ea5330113b01c9b60351d8f4c33003f145d8470ac5f0e52ee2effe25c60",
        ),
        size=112,
        mean=(127.5,) * 3,
        std=(127.5,) * 3,
        thresholds=_ESTIMATES,
    ),
}


def read_manifest(folder: Path) -> Manifest:
    path = folder / "model.toml"
    try:
        return _parse(tomllib.loads(read_text(path, _MAX_BYTES)), folder)
    except (ValueError, TypeError, RecursionError, BadInput) as error:
        raise ModelUnavailable(f"{path} is no usable manifest: {error}") from None


def _parse(table: dict[str, Any], folder: Path) -> Manifest:
    estimated = bool(table.pop("estimated", False))
    if unknown := table.keys() - {field.name for field in fields(Manifest)}:
        raise ValueError(f"unknown setting {min(unknown)!r}")
    if missing := {f.name for f in fields(Manifest) if f.default is MISSING} - table.keys():
        raise ValueError(f"{min(missing)!r} is missing")
    points = {float(fmr): float(value) for fmr, value in dict(table["thresholds"]).items()}
    manifest = Manifest(
        name=str(table["name"]),
        detector=folder / table["detector"],
        embedder=folder / table["embedder"],
        size=int(table["size"]),
        mean=_per_channel(table, "mean"),
        std=_per_channel(table, "std"),
        thresholds=Thresholds(points, estimated),
        crop=table.get("crop", Manifest.crop),
        margin=float(table.get("margin", Manifest.margin)),
        channels=table.get("channels", Manifest.channels),
    )
    for valid, rule in (
        (bool(manifest.name.strip()), "the name is empty"),
        (16 <= manifest.size <= 1024, "size is from 16 to 1024"),
        (min(manifest.std) > 0, "std is above 0"),
        (manifest.crop in ("aligned", "box"), 'crop is "aligned" or "box"'),
        (0 <= manifest.margin <= 1, "margin is a share of the box's side, from 0 to 1"),
        (manifest.channels in ("rgb", "bgr"), 'channels is "rgb" or "bgr"'),
    ):
        if not valid:
            raise ValueError(rule)
    return manifest


def _per_channel(table: dict[str, Any], key: str) -> tuple[float, ...]:
    values = np.asarray(table[key], float)
    if values.shape not in ((), (3,)) or not np.isfinite(values).all():
        raise ValueError(f"{key} is one number, or three")
    return tuple(np.broadcast_to(values, 3).tolist())
