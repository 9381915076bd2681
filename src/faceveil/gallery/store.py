"""A database joined to its keyring. Each transaction gets the keys that its rows are under."""

from collections.abc import Iterator
from contextlib import contextmanager

from faceveil.errors import WrongKeys
from faceveil.gallery.cipher import RowCipher
from faceveil.gallery.database import Database
from faceveil.gallery.rows import Rows, State, read_state
from faceveil.keys.keyfile import KeyFile


class Gallery:
    def __init__(self, database: Database, keyfile: KeyFile) -> None:
        self.database = database
        self.keyfile = keyfile
        self._cipher: RowCipher | None = None

    @contextmanager
    def rows(self, *, write: bool = False) -> Iterator[Rows]:
        """A writer learns the generation under the write lock, so it cannot write a stale row."""
        missed = None
        while True:
            with self.database.transaction(write=write) as connection:
                state = read_state(connection, lock=write)
                if cipher := self._cipher_for(state):
                    yield Rows(connection, state, cipher)
                    return
            # A re-keying can end between taking the snapshot and reading the keys. Then the next
            # snapshot shows another generation.
            if state.generation == missed:
                break
            missed = state.generation
        raise WrongKeys(
            f"the keys in {self.keyfile.path} are not the gallery's current ones. If it was "
            "re-keyed, export them again; if it is an old copy, bring it back with `restore`"
        )

    def _cipher_for(self, state: State) -> RowCipher | None:
        cipher = self._cipher
        if cipher is None or cipher.keys.id != state.generation:
            keyring = self.keyfile.read()
            if keyring.gallery_id != state.gallery_id:
                raise WrongKeys(
                    f"the keys in {self.keyfile.path} belong to another vault than the gallery "
                    f"{self.database.label}"
                )
            keys = keyring.find(state.generation)
            cipher = self._cipher = None if keys is None else RowCipher(keys, keyring.context)
        return cipher
