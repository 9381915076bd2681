"""Pairs of photos to tell apart, and how far an attack's scores do so."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np
from numpy.typing import NDArray

from faceveil.errors import BadInput
from faceveil.lab import metrics
from faceveil.lab.ito.faces import Faces
from faceveil.lab.metrics import Scores
from faceveil.lab.report import Row
from faceveil.schemes.codes import unit_rows

_PAIRS_A_PERSON = 200


@dataclass(frozen=True)
class Trials:
    """Some usable photos, as `rows` of the faces, and pairs of places among those rows."""

    rows: NDArray[np.intp]
    pairs: NDArray[np.intp]
    mated: NDArray[np.bool_]

    @classmethod
    def among(cls, faces: Faces, most: int) -> "Trials":
        """Every mated pair, up to a limit for one person, and as many others."""
        people, of_person = faces.photos.people, defaultdict(list)
        for row in faces.usable:
            of_person[people[row]].append(row)
        groups = sorted(of_person.values(), key=lambda group: len(group) == 1)
        rows = np.concatenate(groups)[:most]
        places = [np.flatnonzero(people[rows] == person) for person in np.unique(people[rows])]
        mated = [p for group in places for p in islice(combinations(group, 2), _PAIRS_A_PERSON)]
        if not mated or len(places) < 2:
            raise BadInput("an audit needs two people, and somebody with two usable photos")
        drawn = np.random.default_rng(0).integers(len(rows), size=(4 * len(mated), 2))
        others = drawn[np.not_equal(*people[rows][drawn].T)][: len(mated)]
        pairs = np.vstack([mated, others])
        return cls(rows, pairs, np.arange(len(pairs)) < len(mated))

    def scored(self, score: Callable[[int, int], float]) -> Scores:
        return Scores(np.array([score(a, b) for a, b in self.pairs]), self.mated)

    def cosines(self, first: NDArray[np.number], second: NDArray[np.number]) -> Scores:
        """Of each pair's first photo in `first` and its second in `second`, each less its mean."""
        one, other = (
            unit_rows(rows - rows.mean(axis=0, dtype=np.float32)) for rows in (first, second)
        )
        return self.scored(lambda a, b: one[a] @ other[b])


def linkage(scores: Scores) -> Row:
    """Sampling noise alone gives some D_sys, so its mean over shuffled labels stands beside it."""

    def d_sys(mated: NDArray[np.bool_]) -> float:
        return metrics.unlinkability(scores.values[mated].tolist(), scores.values[~mated].tolist())

    random = np.random.default_rng(0)
    shuffled = float(np.mean([d_sys(random.permutation(scores.mated)) for _ in range(20)]))
    figures = {"AUC": scores.auc(), "D_sys": d_sys(scores.mated), "D_sys, shuffled": shuffled}
    return figures | {"mated pairs": int(scores.mated.sum())}
