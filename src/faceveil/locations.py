"""Where the gallery and the keys are by default: apart, so that one backup does not hold both."""

import os
from pathlib import Path

import platformdirs

Place = str | os.PathLike[str]


def gallery(given: Place | None) -> Place:
    return given or os.environ.get("FACEVEIL_GALLERY") or str(_data_folder() / "gallery.db")


def keys(given: Place | None) -> Place:
    folder = platformdirs.user_config_path("faceveil", appauthor=False, roaming=True)
    if folder == _data_folder():  # as on macOS
        folder = Path.home() / ".config" / "faceveil"
    return given or os.environ.get("FACEVEIL_KEYS") or str(folder / "keys.json")


def _data_folder() -> Path:
    return platformdirs.user_data_path("faceveil", appauthor=False)
