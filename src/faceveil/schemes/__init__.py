"""Face to template, template to bytes, scoring and search."""

from faceveil.errors import BadInput
from faceveil.keys.keyring import Keyring
from faceveil.schemes.protocol import Scheme
from faceveil.schemes.rotation import Rotation


def scheme_of(keyring: Keyring) -> Scheme:
    if keyring.scheme == "rotation":
        return Rotation(keyring.model.dim)
    raise BadInput(f"there is no scheme called {keyring.scheme!r}")
