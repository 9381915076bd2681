"""SQLite and PostgreSQL behind one object: opening, creating, transactions and erasure."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Self, TypeAlias

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from faceveil import files
from faceveil.errors import AlreadyExists, BadInput, StorageError
from faceveil.gallery import migrations, schema

Location: TypeAlias = str | os.PathLike[str]

_BUSY_WAIT = 300  # seconds; re-keying a large gallery holds the write lock for a while


class Database:
    def __init__(self, engine: sa.Engine, label: str) -> None:
        self._engine = engine
        self._turn = threading.Lock()
        self._sqlite = engine.dialect.name == "sqlite"
        self.label = label  # never holds a password
        weakref.finalize(self, engine.dispose)

    @classmethod
    def open(cls, location: Location) -> Self:
        place = _parse(location)
        if isinstance(place, Path) and not place.exists():
            raise _missing(str(place))
        database = cls(_engine(place), _label(place))
        database._migrate()
        return database

    @classmethod
    def load_backup(cls, path: Path) -> Self:
        """A copy in memory, so that it can be migrated while the file stays as it is."""
        memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        engine = sa.create_engine("sqlite://", creator=lambda: memory, poolclass=sa.StaticPool)
        database = cls(engine, str(path))
        with database._connection(), closing(_connect_sqlite(path.absolute(), "ro")) as file:
            file.backup(memory)
        database._migrate()
        return database

    @classmethod
    @contextmanager
    def create(cls, location: Location, *, backup: bool = False) -> Iterator[sa.Connection]:
        """Give new, empty tables to fill. The gallery appears whole, or not at all."""
        place = _parse(location)
        if isinstance(place, sa.URL):
            with closing(cls(_engine(place), _label(place))) as database, database._fill() as new:
                yield new
            return
        # SQLite would replay an old gallery's log into the new file.
        if not place.exists() and (log := place.with_name(f"{place.name}-wal")).exists():
            raise AlreadyExists(f"{log} is left from another gallery; move it away first")
        files.make_folder(place.parent)
        with (
            files.staged(place, replace=False, mode=files.OWNER_ONLY) as stage,
            closing(cls(_engine(stage), str(place))) as database,
        ):
            with database._fill() as new:
                yield new
            if not backup:  # which must open on read-only media
                with database._connection() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sa.Connection]:
        """Readers see one snapshot throughout. Writers see what they waited for."""
        # SQLite's writers wait by sleeping ever longer, so those of one process queue here first.
        turn = self._turn if write and self._sqlite else nullcontext()
        with turn, self._connection() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            elif not write:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection
            connection.commit()

    def erase_leftovers(self) -> None:
        """Clear deleted and replaced rows out of an SQLite file and its log."""
        if not self._sqlite:
            return
        try:
            with self._connection() as connection:
                # secure_delete alone misses the copies that splitting a page leaves behind.
                connection.exec_driver_sql("VACUUM")
                # A checkpoint waits for readers and writers, but not for another checkpoint.
                deadline = time.monotonic() + _BUSY_WAIT
                while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    if time.monotonic() > deadline:
                        raise StorageError("another process is still using it")
                    time.sleep(0.01)
        except StorageError as error:
            raise StorageError(
                "the change is made, but the old rows stay in the file until the next removal or "
                f"re-keying: {error}"
            ) from None

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except (SQLAlchemyError, sqlite3.Error) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StorageError(f"cannot use the gallery {self.label}: {cause}") from None

    @contextmanager
    def _fill(self) -> Iterator[sa.Connection]:
        with self.transaction(write=True) as connection:
            if migrations.version_of(connection) is not None:
                raise AlreadyExists(f"{self.label} already holds a gallery, never overwritten")
            migrations.upgrade(connection)
            yield connection

    def _migrate(self) -> None:
        with self.transaction(write=False) as connection:
            version = migrations.version_of(connection)
        if version is None:
            raise _missing(self.label)
        if version > migrations.VERSION:
            raise StorageError(f"the gallery {self.label} has format {version}; upgrade faceveil")
        if version < migrations.VERSION:
            with self.transaction(write=True) as connection:
                connection.execute(sa.select(schema.state.c.revision).with_for_update())
                migrations.upgrade(connection)


def _parse(location: Location) -> Path | sa.URL:
    if not isinstance(location, str) or "://" not in location:
        return Path(location).expanduser().absolute()
    try:
        url = sa.make_url(location)
    except (ArgumentError, ValueError):
        raise BadInput("the gallery's URL cannot be parsed") from None
    if url.get_backend_name() == "sqlite" and url.database:
        return _parse(Path(url.database))
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url
    raise BadInput("a gallery is the path of an SQLite file, or a postgresql:// URL")


def _label(place: Path | sa.URL) -> str:
    return str(place) if isinstance(place, Path) else place.set(query={}).render_as_string()


def _engine(place: Path | sa.URL) -> sa.Engine:
    if isinstance(place, Path):
        return sa.create_engine(
            "sqlite://",
            creator=lambda: _connect_sqlite(place, "rw"),
            poolclass=sa.QueuePool,
            pool_size=16,
            max_overflow=-1,
            hide_parameters=True,
        )
    try:
        return sa.create_engine(
            place.set(drivername="postgresql+psycopg"),
            isolation_level="READ COMMITTED",
            pool_size=10,
            pool_pre_ping=True,
            pool_timeout=_BUSY_WAIT,
            hide_parameters=True,
        )
    except ImportError:
        raise StorageError("PostgreSQL needs: pip install 'faceveil[postgres]'") from None


def _connect_sqlite(path: Path, mode: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode={mode}",  # neither mode makes a missing file anew
        timeout=_BUSY_WAIT,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )
    try:
        for setting in ("synchronous = FULL", "secure_delete = ON", "temp_store = MEMORY"):
            connection.execute(f"PRAGMA {setting}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _missing(label: str) -> StorageError:
    return StorageError(
        f"there is no gallery at {label}; give the place of yours, or use `faceveil init` or "
        "`faceveil restore`"
    )
