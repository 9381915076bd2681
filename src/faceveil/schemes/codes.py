"""Directions held as signed bytes, and the cosines between them."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from faceveil.schemes.protocol import Scores

Codes: TypeAlias = NDArray[np.int8]


def as_codes(templates: Sequence[bytes], dim: int) -> Codes:
    return np.frombuffer(b"".join(templates), np.int8).reshape(-1, dim)


def rounded(values: NDArray[np.floating]) -> Codes:
    """Only direction matters, so each row is stretched to fill the 8 bits."""
    largest = np.maximum(np.abs(values).max(axis=-1, keepdims=True), 1e-9)
    return np.asarray(np.rint(values * (127 / largest)), np.int8)


def unit(codes: Codes) -> NDArray[np.float32]:
    rows = codes.astype(np.float32)
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1)[:, None]
    return rows


def cosines(probe: Codes, codes: Codes) -> Scores:
    # Sums of 8-bit products are exact in float32 at any usual length, so a score does not depend
    # on which other rows were scored with it.
    rows, vector = codes.astype(np.float32), probe.astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows) * (vector @ vector))
    return np.asarray(np.clip(rows @ vector / np.maximum(lengths, 1), -1, 1))
