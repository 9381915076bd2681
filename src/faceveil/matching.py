"""From templates to decisions: by pairs, or by a classifier over the whole gallery."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress

from faceveil.capture import Probe
from faceveil.errors import BadInput, GalleryTooSmall, UnknownPerson
from faceveil.faces.catalogue import thresholds_of
from faceveil.gallery.rows import Rows
from faceveil.results import Decision
from faceveil.schemes.protocol import Index, Pairwise
from faceveil.schemes.sparse_index import SparseIndex
from faceveil.search import Search
from faceveil.templates import Made, Templates
from faceveil.thresholds import Threshold, Thresholds

MAX_TOP = 1000
_CLEARLY_ANOTHER = 0.02  # a false match rate 200 times looser than that of `verify`


def matcher_for(templates: Templates, fmr: float, fpir: float) -> "Matcher":
    if isinstance(templates.scheme, Pairwise):
        return PairMatcher(templates, templates.scheme, fmr, fpir)
    return GalleryMatcher(templates, fpir)


class Matcher(ABC):
    def __init__(self, templates: Templates, fpir: float) -> None:
        self._templates, self._fpir = templates, fpir
        self._search = Search(templates.scheme)

    def identify(self, probes: Sequence[Probe | BadInput], top: int) -> list[Decision | BadInput]:
        if not isinstance(top, int) or not 1 <= top <= MAX_TOP:
            raise BadInput(f"top is a whole number from 1 to {MAX_TOP}")
        with self._search.current(self._templates.gallery) as (rows, index):
            made = [self._templates.of_or_error(probe, rows) for probe in probes]
            found = iter(index.search([m.template for m in made if isinstance(m, Made)], top))
            limit = self._for_search(rows, index).value
        return [Decision.among(next(found), limit) if isinstance(m, Made) else m for m in made]

    @abstractmethod
    def verify(self, name: str, probe: Probe) -> Decision: ...

    @abstractmethod
    def compare(self, first: Probe, second: Probe) -> Decision: ...

    @abstractmethod
    def clearly_another(self, rows: Rows) -> float | None:
        """The score below which a face is not admitted under a name, if there is one."""

    @abstractmethod
    def described(self, rows: Rows, count: int) -> tuple[Threshold | None, Threshold | None]:
        """The thresholds of `verify` and of `identify`."""

    @abstractmethod
    def _for_search(self, rows: Rows, index: Index) -> Threshold: ...


class PairMatcher(Matcher):
    def __init__(self, templates: Templates, scheme: Pairwise, fmr: float, fpir: float) -> None:
        super().__init__(templates, fpir)
        self._scheme, self._fmr = scheme, fmr

    def verify(self, name: str, probe: Probe) -> Decision:
        with self._templates.gallery.rows() as rows:
            template = self._templates.of(probe, rows).template
            held = rows.templates_of(name)
        if not held:
            raise UnknownPerson.called(name)
        return self._decide(name, template, held, rows)

    def compare(self, first: Probe, second: Probe) -> Decision:
        with self._templates.gallery.rows() as rows:
            one, other = (self._templates.of(probe, rows).template for probe in (first, second))
        return self._decide(None, one, [other], rows)

    def clearly_another(self, rows: Rows) -> float:
        return self._thresholds(rows).for_pairs(_CLEARLY_ANOTHER).value

    def described(self, rows: Rows, count: int) -> tuple[Threshold, Threshold]:
        thresholds = self._thresholds(rows)
        return thresholds.for_pairs(self._fmr), thresholds.for_search(count, self._fpir, self._fmr)

    def _for_search(self, rows: Rows, index: Index) -> Threshold:
        return self._thresholds(rows).for_search(len(index), self._fpir, self._fmr)

    def _decide(self, name: str | None, probe: bytes, held: list[bytes], rows: Rows) -> Decision:
        score = float(self._scheme.scores(probe, held).max())
        return Decision.of(name, score, self._thresholds(rows).for_pairs(self._fmr).value)

    def _thresholds(self, rows: Rows) -> Thresholds:
        if rows.state.calibration:
            return Thresholds.from_json(rows.state.calibration)
        return thresholds_of(self._templates.keyring.model)


class GalleryMatcher(Matcher):
    """Two sparse templates alone say little, so every decision is a search."""

    def verify(self, name: str, probe: Probe) -> Decision:
        with self._search.current(self._templates.gallery) as (rows, index):
            template = self._templates.of(probe, rows).template
            if not rows.records(name):
                raise UnknownPerson.called(name)
            [found] = index.search([template], len(index))
            limit = self._for_search(rows, index).value
        score = next(candidate.score for candidate in found if candidate.name == name)
        matched = found[0].name == name and score >= limit
        return Decision(matched, name if matched else None, score, limit)

    def compare(self, first: Probe, second: Probe) -> Decision:
        raise BadInput("the sparse scheme cannot compare two faces alone; it needs a gallery")

    def clearly_another(self, rows: Rows) -> None:
        return None

    def described(self, rows: Rows, count: int) -> tuple[Threshold | None, Threshold | None]:
        with suppress(GalleryTooSmall), self._search.current(self._templates.gallery) as now:
            return (self._for_search(*now),) * 2
        return None, None

    def _for_search(self, rows: Rows, index: Index) -> Threshold:
        assert isinstance(index, SparseIndex)
        return index.threshold(self._fpir)
