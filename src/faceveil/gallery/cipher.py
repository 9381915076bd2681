"""A row's encryption: AES-256-GCM, bound to the gallery, the model and the person's name."""

import hmac
import os
from collections.abc import Sequence

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from faceveil.errors import StorageError
from faceveil.keys.derive import frame
from faceveil.keys.keyring import Generation

_NONCE = 12


class RowCipher:
    def __init__(self, keys: Generation, context: bytes) -> None:
        self.keys = keys
        storage = keys.key("storage")
        self._aead = AESGCM(hmac.digest(storage, frame("faceveil rows", context), "sha256"))
        self._origin_key = hmac.digest(storage, frame("faceveil origins", context), "sha256")

    def encrypt(self, names: Sequence[str], templates: Sequence[bytes]) -> list[bytes]:
        random = os.urandom(_NONCE * len(names))
        nonces = (random[at : at + _NONCE] for at in range(0, len(random), _NONCE))
        return [
            nonce + self._aead.encrypt(nonce, template, name.encode())
            for nonce, name, template in zip(nonces, names, templates, strict=True)
        ]

    def decrypt(self, names: Sequence[str], rows: Sequence[bytes]) -> list[bytes]:
        templates = []
        for name, row in zip(names, rows, strict=True):
            try:
                templates.append(self._aead.decrypt(row[:_NONCE], row[_NONCE:], name.encode()))
            except (InvalidTag, ValueError, TypeError):
                raise StorageError(
                    f"a template of {name!r} is damaged or was tampered with; remove that person "
                    "and enrol them again, or restore a backup"
                ) from None
        return templates

    def origin(self, payload: bytes) -> bytes:
        """Marks a stego payload, in a way that nobody without the storage key can link to it."""
        return hmac.digest(self._origin_key, payload, "sha256")[:16]
