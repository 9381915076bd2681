import json
import os
import pickle
import traceback

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import faceveil
from faceveil.keys import derive, seal
from faceveil.keys.keyfile import KeyFile
from faceveil.keys.keyring import ROLES, Generation
from tests.support import COVER, MODEL, face

KEYS = Generation.generate()


@given(st.binary(max_size=600), st.integers(0))
def test_a_seal_opens_unless_any_bit_is_changed(message, bit):
    sealed = seal.seal(message, KEYS, b"context")
    assert len(sealed) == len(message) + seal.OVERHEAD
    assert seal.unseal(sealed, KEYS, b"context") == message
    changed = bytearray(sealed)
    changed[bit // 8 % len(sealed)] ^= 1 << bit % 8
    assert seal.unseal(bytes(changed), KEYS, b"context") is None


def test_a_seal_is_fresh_and_bound_to_its_keys_context_and_password():
    sealed = seal.seal(b"face", KEYS, b"context", b"password")
    assert sealed != seal.seal(b"face", KEYS, b"context", b"password")
    assert seal.unseal(sealed, KEYS, b"context", b"password") == b"face"
    assert seal.unseal(sealed, Generation.generate(), b"context", b"password") is None
    assert seal.unseal(sealed, KEYS, b"another", b"password") is None
    assert seal.unseal(sealed, KEYS, b"context", b"another") is None
    assert seal.unseal(sealed, KEYS, b"context") is None


def test_the_rotation_is_orthogonal_and_ignores_lapacks_signs(monkeypatch):
    matrix = derive.rotation(b"key", 64)
    assert matrix @ matrix.T == pytest.approx(np.eye(64), abs=1e-12)
    qr = np.linalg.qr
    monkeypatch.setattr(np.linalg, "qr", lambda normal: [-part for part in qr(normal)])
    assert derive.rotation(b"key", 64) == pytest.approx(matrix)


def test_keys_neither_print_nor_pickle():
    assert repr(KEYS) == f"<Generation {KEYS.id}, full>"
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(KEYS)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_every_file_is_its_owners_alone(vault, tmp_path):
    vault.rekey()
    vault.export_keys("capture", "capture.json")
    vault.backup("backup.db")
    modes = {file.name: file.stat().st_mode & 0o777 for file in tmp_path.iterdir()}
    assert {"keys.json", "keys.json.retired", "capture.json", "people.db"} <= modes.keys()
    assert set(modes.values()) == {0o600}


def test_a_missing_keyring_is_never_made_anew(vault, tmp_path):
    (tmp_path / "keys.json").unlink()
    with pytest.raises(faceveil.WrongKeys, match="no keyring"):
        faceveil.Vault.open()
    with pytest.raises(faceveil.AlreadyExists):
        faceveil.Vault.create(model=MODEL)
    assert not (tmp_path / "keys.json").exists()


@pytest.mark.parametrize("damage", [lambda t: t[:-30], lambda t: t.replace('"storage"', '"x"')])
def test_a_damaged_keyring_is_refused_without_showing_its_keys(vault, tmp_path, damage):
    path = tmp_path / "keys.json"
    keys = json.loads(path.read_text())["generations"][0]["keys"].values()
    path.write_text(damage(path.read_text()))
    with pytest.raises(faceveil.WrongKeys, match="damaged") as caught:
        faceveil.Vault.open()
    assert caught.value.__context__ is None
    assert not any(key in "".join(traceback.format_exception(caught.value)) for key in keys)


def test_a_newer_keyring_asks_for_an_upgrade(vault, tmp_path):
    path = tmp_path / "keys.json"
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(faceveil.WrongKeys, match="upgrade"):
        faceveil.Vault.open()


def test_capture_hides_without_a_gallery_and_the_matcher_matches_without_r(vault, tmp_path):
    for role, absent in (("capture", "sealing_private"), ("matcher", "transform")):
        vault.export_keys(role, f"{role}.json")
        held = json.loads((tmp_path / f"{role}.json").read_text())["generations"][0]["keys"]
        assert held.keys() == ROLES[role]
        assert absent not in held
    capture = faceveil.Vault.open("nowhere.db", "capture.json")
    with faceveil.Vault.open(keys="matcher.json") as matcher:
        matcher.enroll("alice", capture.hide(face(1), COVER))
        stego = capture.hide(face(1, 1), COVER)
        assert matcher.identify(stego).name == "alice"
        for forbidden in (
            lambda: capture.compare(stego, stego),
            lambda: capture.hide(stego, COVER),
            lambda: capture.export_keys("matcher", "more.json"),
            capture.names,
            lambda: matcher.verify("alice", face(1)),
            lambda: matcher.hide(stego, COVER),
            matcher.rekey,
        ):
            with pytest.raises(faceveil.WrongKeys, match=r"capture|matcher"):
                forbidden()
    assert not (tmp_path / "nowhere.db").exists()


def test_an_export_never_overwrites(vault):
    before = KeyFile("keys.json").path.read_bytes()
    with pytest.raises(faceveil.AlreadyExists):
        vault.export_keys("capture", "keys.json")
    assert KeyFile("keys.json").path.read_bytes() == before
