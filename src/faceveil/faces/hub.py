"""Model files: downloaded once from Hugging Face, and checked by SHA-256 at each load."""

import hashlib
import os
from pathlib import Path

import platformdirs

from faceveil.errors import ModelUnavailable
from faceveil.faces.manifest import HubFile, Manifest


def models_folder() -> Path:
    default = platformdirs.user_cache_path("faceveil", appauthor=False) / "models"
    return Path(os.environ.get("FACEVEIL_MODELS") or default).expanduser()


def fetch(file: Path | HubFile, manifest: Manifest) -> tuple[Path, str]:
    """The file's place on disk, and its SHA-256."""
    if isinstance(file, Path):
        return file, checksum(file)
    path = models_folder() / file.name
    if not path.exists():
        _download(file, manifest)
    if checksum(path) != file.sha256:
        raise ModelUnavailable(f"{path} has the wrong checksum; delete it. {_by_hand(manifest)}")
    return path, file.sha256


def checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelUnavailable(f"cannot read the model file {path}: {error.strerror}") from None


def _download(file: HubFile, manifest: Manifest) -> None:
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(file.repository, file.name, local_dir=models_folder())
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise ModelUnavailable(
            f"cannot download the model {manifest.name}. {_by_hand(manifest)}"
        ) from error


def _by_hand(manifest: Manifest) -> str:
    lines = (
        f"\n  {file.name}\n    from   https://huggingface.co/{file.repository}"
        f"\n    sha256 {file.sha256}"
        for file in (manifest.detector, manifest.embedder)
        if isinstance(file, HubFile)
    )
    return f"To work offline, put these files in {models_folder()}:{''.join(lines)}"
