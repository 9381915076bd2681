"""Creating, re-keying, backing up and restoring. A crash at any point loses nothing."""

from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from faceveil import files
from faceveil.errors import AlreadyExists, BadInput, StorageError, WrongKeys
from faceveil.gallery import rows as stored
from faceveil.gallery.cipher import RowCipher
from faceveil.gallery.database import Database, Location
from faceveil.gallery.store import Gallery
from faceveil.keys.keyfile import KeyFile
from faceveil.keys.keyring import Generation, Keyring
from faceveil.schemes import scheme_of
from faceveil.schemes.protocol import Mover, Scheme


def create(location: Location, keyfile: KeyFile, keyring: Keyring) -> None:
    if keyfile.retired.path.exists() and not keyfile.path.exists():
        raise AlreadyExists(f"{keyfile.retired.path} holds an older vault's keys; move it away")
    files.make_folder(keyfile.path.parent)
    keyfile.write(keyring, replace=False)
    try:
        with Database.create(location) as connection:
            stored.start(connection, keyring.gallery_id, keyring.generations[-1].id)
    except BaseException:
        keyfile.path.unlink()  # made just above, and used for nothing
        raise


def rekey(
    gallery: Gallery,
    scheme: Scheme,
    keep_transform: bool,
    refill: Callable[[stored.Rows, list[str]], int] | None,
) -> int:
    """The keyring holds both generations for as long as the gallery could be under either.

    Where templates cannot be moved, `refill` makes the named people's anew in the same transaction.
    """
    keyfile = gallery.keyfile
    if (role := keyfile.read().role) != "full":
        raise WrongKeys(f"re-keying needs the full keyring, and this is a {role}'s")
    with keyfile.locked():
        with gallery.rows(write=True) as rows:
            keyring = keyfile.read()
            if not keyring.find(rows.keys.id):
                raise WrongKeys(f"{keyfile.path} was replaced, and no longer opens this gallery")
            keyfile.read_retired(keyring)  # refuse now, if the old keys could not be retired
            new = Generation.generate(rows.keys.key("transform") if keep_transform else None)
            cipher = RowCipher(new, keyring.context)
            if refill:
                count = refill(rows, rows.start_over(cipher))
            elif move := _mover(scheme, rows.keys, new):
                count = rows.rekey(cipher, move)
            else:
                raise BadInput(
                    "a new permutation needs everybody's photos again; give them, or keep the "
                    "transform and renew only the other keys"
                )
            keyfile.write(keyring.holding(*keyring.generations, new), replace=True)
        keyfile.keep_only(new)
    gallery.database.erase_leftovers()
    return count


def finish_interrupted_rekey(gallery: Gallery) -> None:
    """Retire whichever generation the gallery is not under. The vault works without this."""
    with suppress(StorageError), gallery.keyfile.locked(wait=0):
        with gallery.rows(write=True) as rows:
            live = rows.keys
        gallery.keyfile.keep_only(live)


def backup(gallery: Gallery, path: Path) -> None:
    with Database.create(path, backup=True) as target, gallery.rows() as rows:
        stored.copy(rows.connection, target)


def restore(path: Path, location: Location, keyfile: KeyFile) -> None:
    keyring = keyfile.read()
    scheme = scheme_of(keyring)
    with closing(Database.load_backup(path)) as old, old.transaction(write=True) as connection:
        state = stored.read_state(connection)
        if state.gallery_id != keyring.gallery_id:
            raise WrongKeys(f"{path} is a backup of another vault than {keyfile.path}")
        keys = keyring.find(state.generation) or keyfile.read_retired(keyring).find(
            state.generation
        )
        if keys is None:
            raise WrongKeys(
                f"the keys of this backup are in neither {keyfile.path} nor {keyfile.retired.path}"
            )
        rows = stored.Rows(connection, state, RowCipher(keys, keyring.context))
        for live in reversed(keyring.generations):
            if live.id == keys.id:
                for _ in rows.batches():  # decrypting every row proves that none is damaged
                    pass
                break
            if move := _mover(scheme, keys, live):
                rows.rekey(RowCipher(live, keyring.context), move)
                break
        else:
            raise WrongKeys(
                f"this backup has an older permutation. Copy {keyfile.retired.path} to a new "
                "place, restore with that copy as the keys, and then re-key from photos"
            )
        with Database.create(location) as target:
            stored.copy(connection, target)


def _mover(scheme: Scheme, old: Generation, new: Generation) -> Mover | None:
    return scheme.mover(old.key("transform"), new.key("transform"))
