"""Directions held as small whole numbers, and the cosines between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from faceveil.schemes.protocol import Scores

Codes: TypeAlias = NDArray[np.signedinteger]


@dataclass(frozen=True)
class Packing:
    """A signed byte for each value and, with 12 bits, their low four bits after those."""

    dim: int
    bits: int = 8

    @property
    def length(self) -> int:
        return -(-self.dim * self.bits // 8)

    def pack(self, rows: NDArray[np.floating]) -> list[bytes]:
        """Only direction matters, so each row is stretched to fill the range."""
        rows = np.atleast_2d(rows)
        largest = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-9)
        codes = np.rint(rows * ((2 ** (self.bits - 1) - 1) / largest)).astype(np.int16)
        packed = np.zeros((len(rows), self.length), np.uint8)
        packed[:, : self.dim] = codes >> self.bits - 8
        if self.bits == 12:
            low = (codes & 15).astype(np.uint8)
            packed[:, self.dim :] = low[:, ::2] << 4
            packed[:, self.dim : self.dim + self.dim // 2] |= low[:, 1::2]
        return [row.tobytes() for row in packed]

    def unpack(self, templates: Sequence[bytes]) -> Codes:
        packed = np.frombuffer(b"".join(templates), np.uint8).reshape(-1, self.length)
        high, low = packed[:, : self.dim].view(np.int8), packed[:, self.dim :]
        if self.bits == 8:
            return high
        codes, wide = high.astype(np.int16), low.astype(np.uint16)
        codes <<= 4
        codes |= (wide >> 4 | (wide & 15) << 8).astype("<u2").view(np.uint8)[:, : self.dim]
        return codes


def unit_rows(rows: NDArray[np.number]) -> NDArray[np.float32]:
    floats = rows.astype(np.float32)
    floats /= np.maximum(np.sqrt(np.einsum("ij,ij->i", floats, floats)), 1e-12)[:, None]
    return floats


def cosines(probe: Codes, codes: Codes) -> Scores:
    # These sums are exact, so a score does not depend on which other rows were scored with it.
    rows, vector = codes.astype(np.float64), probe.astype(np.float64)
    lengths = np.sqrt(np.vecdot(rows, rows) * (vector @ vector))
    return np.asarray(rows @ vector / np.maximum(lengths, 1), np.float32)
