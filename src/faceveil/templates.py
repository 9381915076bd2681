"""From a probe to its template, under whichever keys are live at that moment."""

from typing import NamedTuple

from faceveil import lifecycle
from faceveil.capture import Probe
from faceveil.errors import BadInput, RevokedStego, WrongKeys
from faceveil.gallery.database import Database, Location
from faceveil.gallery.rows import Rows
from faceveil.gallery.store import Gallery
from faceveil.keys.keyfile import KeyFile
from faceveil.keys.keyring import Generation
from faceveil.protection import Protection
from faceveil.schemes import scheme_of
from faceveil.stego.picture import Stego


class Made(NamedTuple):
    template: bytes
    origin: bytes | None = None  # marks the stego picture that it came from


class Templates:
    def __init__(self, location: Location, keyfile: KeyFile) -> None:
        self.keyfile, self.keyring = keyfile, keyfile.read()
        self.scheme = scheme_of(self.keyring)
        self._protection: Protection | None = None
        self._gallery: Gallery | None = None
        if self.keyring.role != "capture":
            self._gallery = Gallery(Database.open(location), keyfile)
            self.live_keys()  # another vault's keys are refused now, not at the first face
            if len(self.keyring.generations) > 1:
                lifecycle.finish_interrupted_rekey(self._gallery)

    @property
    def gallery(self) -> Gallery:
        if self._gallery is None:
            raise WrongKeys("a capture keyring can only hide faces; it opens no picture or gallery")
        return self._gallery

    def of(self, probe: Probe, rows: Rows) -> Made:
        """Under the keys of these rows, so that it can be compared with them or added to them."""
        protection = self.under(rows.keys)
        if not isinstance(probe, Stego):
            return Made(protection.protect(probe))
        template, payload = protection.reveal(probe)
        if rows.is_revoked(origin := rows.cipher.origin(payload)):
            raise RevokedStego("this stego picture was revoked")
        return Made(template, origin)

    def of_or_error(self, probe: Probe | BadInput, rows: Rows) -> Made | BadInput:
        try:
            return probe if isinstance(probe, BadInput) else self.of(probe, rows)
        except BadInput as error:
            return error.with_traceback(None)

    def to_hide(self, probe: Probe) -> tuple[Protection, bytes]:
        """A capture device can do this too, for all but stego pictures."""
        if isinstance(probe, Stego):
            with self.gallery.rows() as rows:
                return self.under(rows.keys), self.of(probe, rows).template
        protection = self.under(self.live_keys())
        return protection, protection.protect(probe)

    def live_keys(self) -> Generation:
        if self._gallery is None:  # only a new export tells a capture device of a re-keying
            keyring = self.keyfile.read()
            if keyring.context != self.keyring.context:
                raise WrongKeys(f"{self.keyfile.path} now holds another vault's keys")
            return keyring.generations[-1]
        with self._gallery.rows() as rows:
            return rows.keys

    def under(self, keys: Generation) -> Protection:
        protection = self._protection
        if protection is None or protection.keys.id != keys.id:
            protection = self._protection = Protection(self.scheme, keys, self.keyring.context)
        return protection

    def close(self) -> None:
        if self._gallery:
            self._gallery.database.close()
