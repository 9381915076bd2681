"""Search among rotated templates, in memory only: a coarse FAISS pass, then exact scores."""

import array
import bisect
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from faceveil.results import Candidate
from faceveil.schemes.coarse import CoarseIndex
from faceveil.schemes.codes import Codes, Packing, cosines

_EXACT_UP_TO = 4096
_SHORTLIST = 1200
_CHUNK = 4096


class RotationIndex:
    def __init__(self, packing: Packing) -> None:
        self._packing = packing
        self._clear()

    def _clear(self) -> None:
        self._ids = array.array("q")
        self._names: list[str] = []  # empty where the template was removed
        self._templates = bytearray()
        self._removed = 0
        self._coarse = CoarseIndex(self._packing.dim)

    def __len__(self) -> int:
        return len(self._ids) - self._removed

    def add(self, ids: Sequence[int], names: Sequence[str], templates: Sequence[bytes]) -> None:
        self._ids.extend(ids)
        self._names.extend(names)
        self._templates += b"".join(templates)

    def remove(self, ids: Iterable[int]) -> None:
        length = self._packing.length
        for template_id in ids:
            at = bisect.bisect_left(self._ids, template_id)
            if at < len(self._ids) and self._ids[at] == template_id and self._names[at]:
                self._names[at] = ""
                self._templates[at * length : (at + 1) * length] = bytes(length)
                self._removed += 1
        if self._removed > len(self._ids) // 4:
            self._drop_removed()

    def search(self, probes: Sequence[bytes], top: int) -> list[list[Candidate]]:
        return [self._search(probe, top) for probe in probes]

    def _search(self, probe: bytes, top: int) -> list[Candidate]:
        """A person's score is that of their best template."""
        query = self._packing.unpack([probe])
        wanted = max(_SHORTLIST, 40 * top)
        while True:
            rows = self._shortlist(query, wanted)
            parts = np.split(rows, range(_CHUNK, len(rows), _CHUNK))
            scores = np.concatenate([cosines(query[0], self._codes(part)) for part in parts])
            best: dict[str, float] = {}
            for at in np.argsort(-scores, kind="stable"):
                if name := self._names[rows[at]]:
                    best.setdefault(name, float(scores[at]))
                if len(best) == top:
                    break
            if len(best) == top or len(rows) == len(self._ids):
                return [Candidate(name, score) for name, score in best.items()]
            wanted *= 4  # removed rows, or a few people's many templates, filled the list

    def _shortlist(self, query: Codes, wanted: int) -> NDArray[np.intp]:
        count = len(self._ids)
        if count <= max(_EXACT_UP_TO, 4 * wanted):
            return np.arange(count)
        for start in range(self._coarse.count, count, _CHUNK):
            self._coarse.add(self._codes(np.arange(start, min(start + _CHUNK, count))))
        return self._coarse.nearest(query, wanted)

    def _packed(self) -> NDArray[np.uint8]:
        return np.frombuffer(self._templates, np.uint8).reshape(-1, self._packing.length)

    def _codes(self, rows: NDArray[np.intp]) -> Codes:
        return self._packing.unpack([self._packed().take(rows, axis=0).tobytes()])

    def _drop_removed(self) -> None:
        ids, names, packed = self._ids, self._names, self._packed()
        self._clear()
        kept = [at for at, name in enumerate(names) if name]
        self.add([ids[at] for at in kept], [names[at] for at in kept], [packed[kept].tobytes()])
