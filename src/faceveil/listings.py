"""Who is in which file: a folder a person, a spreadsheet's CSV, or embeddings with their names."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from faceveil.errors import BadInput
from faceveil.files import files_in, read_text
from faceveil.pictures import SUFFIXES

MAX_BYTES = 256 * 2**20
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # rows
_COLUMNS = {
    "name": ("name", "fullname", "personname", "person", "identity", "subject"),
    "path": ("path", "filepath", "photopath", "imagepath", "file", "filename", "photo", "image"),
    "group": ("group",),
}


@dataclass
class Listing:
    names: list[str] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    unusable: list[tuple[str, str]] = field(default_factory=list)  # where, and why

    def add(self, name: str, path: Path, group: str = "") -> None:
        self.names.append(name)
        self.paths.append(path)
        self.groups.append(group)


def read_folder(folder: Path) -> Listing:
    """Each subfolder is named for a person, and holds their pictures at any depth."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder")
    listing = Listing()
    for path in files_in(folder):
        person, *below = path.relative_to(folder).parts
        is_picture = path.suffix.lower() in SUFFIXES
        if is_picture and below:
            listing.add(person, path)
        elif is_picture:
            listing.unusable.append((str(path), "it is in no person's folder"))
        elif below:
            listing.unusable.append((str(path), "its extension is not a picture's"))
    if not listing.names:
        raise BadInput(f"{folder} has no subfolders with pictures; each person needs their own")
    return listing


def read_csv(path: Path, encoding: str | None = None) -> Listing:
    """Columns `name`, `path` and perhaps `group`. Paths are relative to the file's folder."""
    text, listing = read_text(path, MAX_BYTES, encoding), Listing()
    try:
        delimiter, columns, header_line, width = _layout(text, path)
        for line, cells in _rows(text, delimiter):
            if line <= header_line:
                continue
            if len(cells) < width and "\n" in cells[-1]:  # it has swallowed the rows below
                raise BadInput(f"{path}, line {line}: a quote is not closed")
            values = {key: cells[at] for key, at in columns.items() if at < len(cells)}
            if any(cells[width:]):
                problem = "it has more cells than the first row; put quotes around the text"
            elif missing := [key for key in ("name", "path") if not values.get(key)]:
                problem = f"it has no {missing[0]}"
            else:
                photo = _existing(path.parent, values["path"])
                listing.add(values["name"], photo, values.get("group", ""))
                continue
            listing.unusable.append((f"{path}, line {line}", problem))
    except csv.Error as error:
        raise BadInput(f"{path} is not a CSV file: {error}") from None
    if not listing.names and not listing.unusable:
        raise BadInput(f"{path} has no rows below its header")
    return listing


def read_names(path: Path, encoding: str | None = None) -> list[str]:
    """One name a line."""
    lines = io.StringIO(read_text(path, MAX_BYTES, encoding), newline=None)
    return [name for line in lines if (name := line.strip())]


def read_embeddings(path: Path) -> NDArray[np.floating]:
    """A matrix with an embedding a row, as `numpy.save` writes it."""
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, EOFError):
        raise BadInput(f"{path} is not an array of numbers written by numpy.save") from None
    if array.size == 0 or array.ndim == 0 or array.shape[1:-1] not in ((), (1,)):
        raise BadInput(f"{path} has the shape {array.shape}, and not an embedding a row")
    return np.asarray(array).reshape(-1, array.shape[-1])


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield line, cells
        line = reader.line_num + 1


def _layout(text: str, path: Path) -> tuple[str, dict[str, int], int, int]:
    """The delimiter, the columns' places, the header's line (0 if none), and its width."""
    starts = {d: list(islice(_rows(text, d), _HEADER_WITHIN)) for d in _DELIMITERS}
    for delimiter, rows in starts.items():
        for line, cells in rows:
            titles = [re.sub(r"[\W_]", "", cell).casefold() for cell in cells]
            found = {key: _places(titles, known) for key, known in _COLUMNS.items()}
            if not (found["name"] and found["path"]):
                continue
            if twice := [key for key, places in found.items() if len(places) > 1]:
                raise BadInput(f"{path}, line {line}: two columns could be the {twice[0]}")
            return delimiter, {key: at[0] for key, at in found.items() if at}, line, len(cells)
    for delimiter, rows in starts.items():  # no header: two columns, one of them of pictures
        pictures = [Path(cell).suffix.lower() in SUFFIXES for cell in rows[0][1]] if rows else []
        if sorted(pictures) == [False, True]:
            return delimiter, {"name": pictures.index(False), "path": pictures.index(True)}, 0, 2
    raise BadInput(f"{path} needs a header row with the columns name and path")


def _places(titles: list[str], known: tuple[str, ...]) -> list[int]:
    """The columns with the plain title or, failing that, with one of its synonyms."""
    plain = [at for at, title in enumerate(titles) if title == known[0]]
    return plain or [at for at, title in enumerate(titles) if title in known]


def _existing(folder: Path, written: str) -> Path:
    """The file that is meant, though Windows or macOS spelled its path their own way."""
    slashed = written.strip('"').replace("\\", "/")
    spellings = (
        written,
        unicodedata.normalize("NFC", slashed),
        unicodedata.normalize("NFD", slashed),
    )
    paths = [folder / spelling for spelling in spellings]
    return next(filter(os.path.exists, paths), paths[0])
