"""Races between users of one gallery, each forced to happen."""

import os
import subprocess
import sys
import threading

import pytest
import sqlalchemy as sa

import faceveil
from faceveil.gallery import database, schema, store
from tests.support import COVER, face, stored_bytes

# A checkpoint locks byte 121 of the log's index: https://www.sqlite.org/walformat.html
HOLD_THE_CHECKPOINT_LOCK = """
import fcntl, sys
with open("people.db-shm", "r+b") as index:
    fcntl.lockf(index, fcntl.LOCK_EX, 1, 121)
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def end_checkpoint(vault):
    """Another process is in the middle of a checkpoint until this is called."""
    if os.name != "posix":
        pytest.skip("needs POSIX locks")
    command = [sys.executable, "-c", HOLD_THE_CHECKPOINT_LOCK]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline()
        yield other.stdin.close


@pytest.mark.parametrize("change", ["remove", "revoke", "rekey"])
def test_erasure_waits_for_another_checkpoint(vault, end_checkpoint, tmp_path, change):
    stego = vault.hide(face(1), COVER)
    vault.enroll("alice", stego)
    with vault.gallery.rows() as rows:
        old = rows.connection.scalar(sa.select(schema.templates.c.sealed))
    assert old[:20] in stored_bytes(tmp_path)
    arguments = {"remove": ["alice"], "revoke": [stego], "rekey": []}[change]
    threading.Timer(0.5, end_checkpoint).start()
    assert getattr(vault, change)(*arguments) == 1
    assert old[:20] not in stored_bytes(tmp_path)


@pytest.mark.usefixtures("end_checkpoint")
def test_erasure_that_waits_in_vain_says_what_remains(vault, monkeypatch):
    monkeypatch.setattr(database, "_BUSY_WAIT", 0.1)
    vault.enroll("alice", face(1))
    with pytest.raises(faceveil.StorageError, match="the change is made, but the old rows stay"):
        vault.remove("alice")
    assert vault.names() == []


@pytest.mark.parametrize("times", [1, 4])
def test_a_reader_outlasts_the_rekeyings_that_overtake_it(any_vault, monkeypatch, times):
    any_vault.enroll("alice", face(1))
    read_state, overtakings = store.read_state, iter(range(times))

    def overtaken(connection, *, lock):
        state = read_state(connection, lock=lock)
        if not lock and next(overtakings, None) is not None:
            other.rekey()
        return state

    with faceveil.Vault.open() as other:
        other.rekey()
        # Erasure would wait for the reader, in this very thread.
        monkeypatch.setattr(other.gallery.database, "erase_leftovers", lambda: None)
        monkeypatch.setattr(store, "read_state", overtaken)
        assert any_vault.verify("alice", face(1))
    assert next(overtakings, None) is None
