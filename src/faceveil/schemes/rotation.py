"""Ito's scheme with R as a key: a template is the embedding, rotated and rounded.

R is orthogonal, so cosines are kept, and a template moves to a new key without being un-rotated.
"""

from collections.abc import Callable, Sequence

import numpy as np

from faceveil.faces.embedding import Embedding
from faceveil.keys import derive
from faceveil.schemes.codes import Packing, cosines, unit_rows
from faceveil.schemes.protocol import Mover, Scores
from faceveil.schemes.rotation_index import RotationIndex

# The best even spacing of 2**bits levels for a standard normal value (Max, 1960).
_SPACING = {4: 0.3352, 6: 0.1041}


class Rotation:
    def __init__(self, dim: int) -> None:
        # With 8 bits, rounding reorders near ties among a million short templates. Long ones lose
        # less to rounding, and with 12 bits would not fit a 256x256 cover.
        self.packing = Packing(dim, 12 if dim <= 256 else 8)
        self.length, self._dim = self.packing.length, dim
        self._bits = 6 if dim <= 192 else 4
        self.compact_length = -(-dim * self._bits // 8)

    def protector(self, key: bytes) -> Callable[[Embedding], bytes]:
        matrix = derive.rotation(key, self._dim).astype(np.float32)
        return lambda embedding: self.packing.pack(matrix @ embedding.vector)[0]

    def mover(self, old_key: bytes, new_key: bytes) -> Mover:
        """The two rotations are multiplied first, so that no embedding is ever formed."""
        matrix = derive.rotation(old_key, self._dim) @ derive.rotation(new_key, self._dim).T
        both = matrix.astype(np.float32)
        return lambda templates: self.packing.pack(self.packing.unpack(templates) @ both)

    def compact(self, template: bytes) -> bytes:
        values = unit_rows(self.packing.unpack([template]))[0] * np.sqrt(self._dim)
        levels = np.floor(values / _SPACING[self._bits]) + 2 ** (self._bits - 1)
        column = np.clip(levels, 0, 2**self._bits - 1).astype(np.uint8)[:, None]
        return np.packbits(np.unpackbits(column, axis=1)[:, -self._bits :]).tobytes()

    def expand(self, compact: bytes) -> bytes:
        bits = np.unpackbits(np.frombuffer(compact, np.uint8), count=self._dim * self._bits)
        levels = bits.reshape(self._dim, -1) @ 2 ** np.arange(self._bits)[::-1]
        return self.packing.pack(levels - (2**self._bits - 1) / 2)[0]

    def scores(self, probe: bytes, templates: Sequence[bytes]) -> Scores:
        codes = self.packing.unpack([probe, *templates])
        return cosines(codes[0], codes[1:])

    def index(self) -> RotationIndex:
        return RotationIndex(self.packing)
