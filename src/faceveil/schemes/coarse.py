"""A first, rough search at two bits a value, by FAISS's fast scan."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceveil.faces.runtime import cores
from faceveil.schemes.codes import Codes, unit_rows

# The best four levels for a standard normal value (Max, 1960). Rotation makes every template's
# values close to normal, so this needs no training and learns nothing of the gallery.
_LEVELS = (-1.510, -0.4528, 0.4528, 1.510)
_PART = 2**19  # rows; FAISS scans an index on one core, and fewer are not worth a thread


class CoarseIndex:
    """Rows are numbered in the order in which they were added."""

    def __init__(self, dim: int) -> None:
        self._dim = dim
        self._parts: list[Any] = []
        self.count = 0

    def add(self, codes: Codes) -> None:
        while len(codes):
            if self.count == _PART * len(self._parts):
                self._parts.append(_empty_part(self._dim))
            fitting, codes = np.split(codes, [_PART - self._parts[-1].ntotal])
            self._parts[-1].add(_in_pairs(fitting))
            self.count += len(fitting)

    def nearest(self, query: Codes, wanted: int) -> NDArray[np.intp]:
        """In rising order of their numbers."""
        vector, (first, *others) = _in_pairs(query), self._parts
        later = _pool(os.getpid()).map(lambda part: part.search(vector, wanted), others)
        scores, rows = np.concatenate([first.search(vector, wanted), *later], axis=1)
        scores[rows < 0] = -np.inf  # a part with too few rows fills up with these
        best = np.argpartition(-scores, wanted - 1, axis=None)[:wanted]
        best = best[rows.ravel()[best] >= 0]
        return np.sort(rows.ravel()[best].astype(np.intp) + best // wanted * _PART)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(cores())


def _empty_part(dim: int) -> Any:
    import faiss

    pairs = -(-dim // 2)
    index = faiss.IndexPQFastScan(2 * pairs, pairs, 4, faiss.METRIC_INNER_PRODUCT)
    grid = np.array(list(itertools.product(_LEVELS, repeat=2))) / np.sqrt(dim)
    faiss.copy_array_to_vector(np.tile(grid.ravel(), pairs).astype(np.float32), index.pq.centroids)
    index.is_trained = True
    return index


def _in_pairs(codes: Codes) -> NDArray[np.float32]:
    rows = unit_rows(codes)
    return np.pad(rows, ((0, 0), (0, 1))) if rows.shape[1] % 2 else rows
