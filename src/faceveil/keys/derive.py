"""Values derived from a key. They rest on SHAKE-256 alone, so every platform gets the same."""

import hashlib

import numpy as np
from numpy.typing import NDArray


def frame(*fields: str | bytes) -> bytes:
    """Join fields so that no two lists give the same bytes: each follows its 4-byte length."""
    encoded = (field.encode() if isinstance(field, str) else field for field in fields)
    return b"".join(len(field).to_bytes(4, "big") + field for field in encoded)


def uniform(key: bytes, label: str, count: int) -> NDArray[np.float64]:
    """Values in (0, 1), each from the top 52 bits of a big-endian 64-bit word."""
    stream = hashlib.shake_256(frame("faceveil", label, key)).digest(8 * count)
    return np.asarray(((np.frombuffer(stream, ">u8") >> 12) + 0.5) / 2**52, np.float64)


def signs(key: bytes, label: str, count: int) -> NDArray[np.float32]:
    return np.where(uniform(key, label, count) < 0.5, -1, 1).astype(np.float32)


def permutation(key: bytes, label: str, count: int) -> NDArray[np.intp]:
    return np.argsort(uniform(key, label, count), kind="stable")


def normal(key: bytes, label: str, shape: tuple[int, int]) -> NDArray[np.float64]:
    """By Box and Muller's method."""
    radius, angle = uniform(key, label, 2 * shape[0] * shape[1]).reshape(2, *shape)
    return np.asarray(np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle))


def rotation(key: bytes, dim: int) -> NDArray[np.float64]:
    """A uniformly random orthogonal matrix."""
    q, r = np.linalg.qr(normal(key, "rotation", (dim, dim)))
    # QR is unique once R's diagonal is positive, whichever signs LAPACK chose.
    return np.asarray(q * np.sign(np.diag(r)), np.float64)
