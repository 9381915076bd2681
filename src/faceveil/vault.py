"""The public object, and the whole way of the data:

    photo -> embedding -> template -> sealed bytes -> stego picture -> template -> gallery
        capture.py   |------------------ protection.py ------------------|   gallery/, search.py

Threads may share a vault, and any number of processes may share its gallery.
"""

import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self, TypeAlias

from faceveil import calibration, enrolment, lifecycle, locations
from faceveil.capture import (
    Capture,
    Face,
    Faces,
    ModelChoice,
    Probe,
    check_options,
    in_batches,
    resolve,
)
from faceveil.errors import BadInput, RevokedStego, UnknownPerson, WrongKeys
from faceveil.faces.catalogue import DEFAULT_MODEL, thresholds_of
from faceveil.faces.detection import Pick
from faceveil.gallery.database import Database, Location
from faceveil.gallery.rows import Entry, Rows
from faceveil.gallery.store import Gallery
from faceveil.keys.keyfile import KeyFile
from faceveil.keys.keyring import Generation, Keyring
from faceveil.names import normal_name
from faceveil.pictures import PictureSource, load_picture
from faceveil.protection import Protection
from faceveil.results import Decision, Enrolment, Info, Refusal, TemplateRecord
from faceveil.schemes import scheme_of
from faceveil.search import Search
from faceveil.stego.picture import Stego
from faceveil.thresholds import DEFAULT_FMR, DEFAULT_FPIR, Thresholds

FilePath: TypeAlias = str | os.PathLike[str]

MAX_TOP = 1000
_log = logging.getLogger("faceveil")


class Vault:
    def __init__(
        self,
        gallery: Location | None = None,
        keys: FilePath | None = None,
        *,
        model: ModelChoice | None = None,
        pick: Pick = "dominant",
        device: str = "cpu",
        fmr: float = DEFAULT_FMR,
        fpir: float = DEFAULT_FPIR,
    ) -> None:
        """Open an existing vault. `model` is needed only if its folder has moved."""
        _check_rates(fmr, fpir)
        self._fmr, self._fpir = fmr, fpir
        self._keyfile = KeyFile(keys or locations.default_keys())
        self._keyring = self._keyfile.read()
        self._scheme = scheme_of(self._keyring)
        self.capture = Capture(self._keyring, model, pick, device)
        self._search = Search(self._scheme)
        self._protection: Protection | None = None
        self._gallery: Gallery | None = None
        if self._keyring.role != "capture":
            database = Database.open(gallery or locations.default_gallery())
            self._gallery = Gallery(database, self._keyfile)
            self._live_keys()  # another vault's keys are refused now, not at the first face
            if len(self._keyring.generations) > 1:
                lifecycle.finish_interrupted_rekey(self._gallery)

    @classmethod
    def open(
        cls, gallery: Location | None = None, keys: FilePath | None = None, **options: Any
    ) -> Self:
        return cls(gallery, keys, **options)

    @classmethod
    def create(
        cls,
        gallery: Location | None = None,
        keys: FilePath | None = None,
        *,
        model: ModelChoice = DEFAULT_MODEL,
        scheme: str = "rotation",
        pick: Pick = "dominant",
        device: str = "cpu",
        fmr: float = DEFAULT_FMR,
        fpir: float = DEFAULT_FPIR,
    ) -> Self:
        """Make new keys and an empty gallery. Losing the keys means enrolling everybody again."""
        check_options(pick, device)
        _check_rates(fmr, fpir)
        loaded = resolve(model, device)
        keyring = Keyring.generate(scheme, loaded.card)
        scheme_of(keyring)
        keyfile = KeyFile(keys or locations.default_keys())
        lifecycle.create(gallery or locations.default_gallery(), keyfile, keyring)
        return cls(gallery, keys, model=loaded, pick=pick, device=device, fmr=fmr, fpir=fpir)

    @classmethod
    def restore(
        cls,
        backup: FilePath,
        gallery: Location | None = None,
        keys: FilePath | None = None,
        **options: Any,
    ) -> Self:
        """Make a new gallery from a backup, under the keyring's current keys."""
        keyfile = KeyFile(keys or locations.default_keys())
        lifecycle.restore(Path(backup), gallery or locations.default_gallery(), keyfile)
        return cls(gallery, keys, **options)

    def hide(self, face: Face, cover: PictureSource, *, robust: bool = False) -> Stego:
        """The cover, with the face's sealed template in it. `robust` survives JPEG and resizing."""
        picture, probe = load_picture(cover), self.capture.probe(face)
        protection, template = self._template_anywhere(probe)
        return protection.hide(template, picture, robust=robust)

    def enroll(self, name: str, face: Face, *more: Face, force: bool = False) -> Enrolment:
        """Add all the faces or none. `force` admits one that is clearly somebody else's."""
        name, probes = normal_name(name), [self.capture.probe(one) for one in (face, *more)]
        with self.gallery.rows(write=True) as rows:
            entries = {n: Entry(name, *self._template(rows, p)) for n, p in enumerate(probes)}
            report = self._admit(rows, entries, force)
            if report.refusals:
                raise report.refusals[0].error
        return report

    def enroll_many(
        self,
        names: Iterable[str],
        faces: Faces,
        *,
        force: bool = False,
        progress: Callable[[int], object] | None = None,
    ) -> Enrolment:
        """Add every face that can be used, and report the others. It is safe to run again."""
        report = Enrolment()
        labelled = enumerate(self.capture.labelled(names, faces, progress))
        for batch in in_batches(labelled, lambda item: item[1][1]):
            entries = {}
            with self.gallery.rows(write=True) as rows:
                for position, (name, probe) in batch:
                    try:
                        if isinstance(probe, BadInput):
                            raise probe
                        entries[position] = Entry(normal_name(name), *self._template(rows, probe))
                    except BadInput as error:
                        report.refusals.append(Refusal(position, error.with_traceback(None)))
                report.include(self._admit(rows, entries, force))
        report.refusals.sort(key=lambda refusal: refusal.position)
        if report.refusals:
            _log.warning("%d faces were not enrolled; see the refusals", len(report.refusals))
        return report

    def verify(self, name: str, face: Face) -> Decision:
        """Is this the named person? The score is that of their closest template."""
        name, probe = normal_name(name), self.capture.probe(face)
        with self.gallery.rows() as rows:
            template, _ = self._template(rows, probe)
            if not (held := rows.entries([name])):
                raise _unknown(name)
        score = float(self._scheme.scores(template, [entry.template for entry in held]).max())
        return Decision.of(name, score, self._thresholds(rows).for_pairs(self._fmr).value)

    def identify(self, face: Face, top: int = 5) -> Decision:
        """Who is this? The threshold rises with the gallery, so that strangers stay unnamed."""
        [outcome] = self._identify([self.capture.probe(face)], top)
        if isinstance(outcome, BadInput):
            raise outcome
        return outcome

    def identify_many(self, faces: Faces, top: int = 5) -> list[Decision | Refusal]:
        """A decision or a refusal for each face. Neither is true without a match."""
        batches = in_batches(self.capture.probes(faces), lambda probe: probe)
        outcomes = (outcome for batch in batches for outcome in self._identify(batch, top))
        return [Refusal(n, o) if isinstance(o, BadInput) else o for n, o in enumerate(outcomes)]

    def compare(self, first: Face, second: Face) -> Decision:
        """Are these the same person? Nobody need be enrolled."""
        probes = [self.capture.probe(face) for face in (first, second)]
        with self.gallery.rows() as rows:
            one, other = (self._template(rows, probe)[0] for probe in probes)
        score = float(self._scheme.scores(one, [other])[0])
        return Decision.of(None, score, self._thresholds(rows).for_pairs(self._fmr).value)

    def names(self) -> list[str]:
        with self.gallery.rows() as rows:
            return rows.names()

    def templates(self, name: str) -> list[TemplateRecord]:
        with self.gallery.rows() as rows:
            return _records(rows, normal_name(name))

    def remove(self, name: str, template: int | None = None) -> int:
        """Take out a person, or one of their templates. Returns how many templates went."""
        with self.gallery.rows(write=True) as rows:
            ids = [r.id for r in _records(rows, normal_name(name)) if template in (None, r.id)]
            if not ids:
                raise UnknownPerson(f"{name!r} has no template {template}")
            rows.remove(ids)
        self.gallery.database.erase_leftovers()
        return len(ids)

    def revoke(self, stego: Stego) -> int:
        """Cancel a picture and its copies. Returns how many templates were enrolled from it."""
        if not isinstance(stego, Stego):
            raise BadInput("only a stego picture can be revoked; open it with faceveil.Stego.open")
        with self.gallery.rows(write=True) as rows:
            payload = self._under(rows.keys).reveal(stego).payload
            removed = rows.revoke(rows.cipher.origin(payload))
        if removed:
            self.gallery.database.erase_leftovers()
        return removed

    def rekey(self) -> int:
        """Replace every key. Returns how many templates were moved to the new ones."""
        return lifecycle.rekey(self.gallery, self._scheme)

    def backup(self, path: FilePath) -> None:
        """Write one snapshot of the live gallery, still encrypted and without keys."""
        lifecycle.backup(self.gallery, Path(path))

    def export_keys(self, role: str, path: FilePath) -> None:
        """Write a keyring that holds only what the role `capture` or `matcher` needs."""
        keys = self._live_keys().for_role(role)
        KeyFile(path).write(self._keyring.holding(keys), replace=False)

    def calibrate(
        self,
        names: Iterable[str],
        faces: Faces,
        groups: Iterable[str] | None = None,
        *,
        save: bool = True,
        progress: Callable[[int], object] | None = None,
    ) -> calibration.Calibration:
        """Fit the thresholds on labelled faces, for every user of the gallery. None is enrolled."""
        self._live_keys().key("storage")
        samples = calibration.collect(names, faces, groups, self.capture, progress)
        result = calibration.fit(samples, thresholds_of(self._keyring.model), self._fmr)
        if save and result.fitted:
            with self.gallery.rows(write=True) as rows:
                rows.update_state(calibration=result.thresholds.to_json())
        return result

    def info(self) -> Info:
        label = people = templates = rows = None
        if self._gallery:
            with self._gallery.rows() as rows:
                label, (people, templates) = self._gallery.database.label, rows.counts()
        thresholds, model = self._thresholds(rows), self._keyring.model
        return Info(
            role=self._keyring.role,
            scheme=self._keyring.scheme,
            model=model.name,
            dim=model.dim,
            keys=str(self._keyfile.path),
            generation=self._live_keys().id,
            gallery=label,
            people=people,
            templates=templates,
            calibrated=bool(rows and rows.state.calibration),
            verify=thresholds.for_pairs(self._fmr),
            identify=thresholds.for_search(templates or 0, self._fpir, self._fmr),
        )

    def close(self) -> None:
        if self._gallery:
            self._gallery.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def gallery(self) -> Gallery:
        """The encrypted rows, for faceveil's own login service. Not a public interface."""
        if self._gallery is None:
            raise WrongKeys("a capture keyring can only hide faces; it opens no picture or gallery")
        return self._gallery

    def _identify(self, probes: list[Probe | BadInput], top: int) -> list[Decision | BadInput]:
        if not isinstance(top, int) or not 1 <= top <= MAX_TOP:
            raise BadInput(f"top is a whole number from 1 to {MAX_TOP}")
        with self._search.current(self.gallery) as (rows, index):
            opened = [self._template_or_error(rows, probe) for probe in probes]
            found = iter(index.search([o[0] for o in opened if isinstance(o, tuple)], top))
            limit = self._thresholds(rows).for_search(len(index), self._fpir, self._fmr).value
        return [Decision.among(next(found), limit) if isinstance(o, tuple) else o for o in opened]

    def _template_or_error(
        self, rows: Rows, probe: Probe | BadInput
    ) -> tuple[bytes, bytes | None] | BadInput:
        try:
            return probe if isinstance(probe, BadInput) else self._template(rows, probe)
        except BadInput as error:
            return error.with_traceback(None)

    def _template(self, rows: Rows, probe: Probe) -> tuple[bytes, bytes | None]:
        """The probe's template under the rows' keys, and the mark of its stego picture."""
        protection = self._under(rows.keys)
        if not isinstance(probe, Stego):
            return protection.protect(probe), None
        template, payload = protection.reveal(probe)
        if rows.is_revoked(origin := rows.cipher.origin(payload)):
            raise RevokedStego("this stego picture was revoked")
        return template, origin

    def _template_anywhere(self, probe: Probe) -> tuple[Protection, bytes]:
        """As `_template`, but a capture device can do it too."""
        if isinstance(probe, Stego):
            with self.gallery.rows() as rows:
                return self._under(rows.keys), self._template(rows, probe)[0]
        protection = self._under(self._live_keys())
        return protection, protection.protect(probe)

    def _live_keys(self) -> Generation:
        if self._gallery is None:  # only a new export tells a capture device of a re-keying
            keyring = self._keyfile.read()
            if keyring.context != self._keyring.context:
                raise WrongKeys(f"{self._keyfile.path} now holds another vault's keys")
            return keyring.generations[-1]
        with self._gallery.rows() as rows:
            return rows.keys

    def _under(self, keys: Generation) -> Protection:
        protection = self._protection
        if protection is None or protection.keys.id != keys.id:
            protection = self._protection = Protection(self._scheme, keys, self._keyring.context)
        return protection

    def _thresholds(self, rows: Rows | None) -> Thresholds:
        if rows and rows.state.calibration:
            return Thresholds.from_json(rows.state.calibration)
        return thresholds_of(self._keyring.model)

    def _admit(self, rows: Rows, entries: dict[int, Entry], force: bool) -> Enrolment:
        return enrolment.admit(rows, entries, self._scheme, self._thresholds(rows), force=force)


def _records(rows: Rows, name: str) -> list[TemplateRecord]:
    if records := rows.records(name):
        return records
    raise _unknown(name)


def _unknown(name: str) -> UnknownPerson:
    return UnknownPerson(f"nobody is enrolled as {name!r}")


def _check_rates(*rates: float) -> None:
    if not all(1e-12 <= rate <= 0.1 for rate in rates):
        raise BadInput("fmr and fpir are rates from 1e-12 to 0.1")
