"""Writes a payload into pixels and reads it back. The reader must know the payload's length."""

import math
import os
from collections.abc import Iterator

import numpy as np

from faceveil.errors import UnsuitableCover
from faceveil.pictures import Pixels
from faceveil.stego import networks
from faceveil.stego.lattice import Floats, Lattice, meaning, nearest_meaning, weighted_steps
from faceveil.stego.profiles import Profile
from faceveil.stego.views import BLOCK, SIDE

_ROUNDS = 12
_ROUGH = 0.11
# Changes hide in fine detail. These trade 1.7 dB for less to see in flat areas; none is format.
_SMOOTH_SHARE, _MOST_SHARE, _DETAIL = 0.005, 3, 0.5
# Symbols that carry nothing are 0.25 from a whole number on average; readable ones under 0.2.
_EMPTY = 0.235
# The lowest bits of these 32 samples, which no carrier uses, are a picture's salt. Without one, two
# pictures in one cover would be closer to each other if they came from one vault.
_SALT = np.s_[0, BLOCK - 1 :: BLOCK, 0, 0]


class Codec:
    def __init__(self, key: bytes, profile: Profile, length: int) -> None:
        self.profile = profile
        self._length = length
        bits = 8 * profile.code.coded_length(length)
        self._pages = 1 << ((bits - 1) // profile.page_bits).bit_length()
        size = self._pages * profile.readings
        self.least_side = BLOCK * math.ceil(SIDE / BLOCK * math.sqrt(self._pages))
        # A short payload spends a third of what it saves, in decibels, on a wider margin.
        step = profile.strength * (size / bits) ** (1 / 6)
        self.lattice = Lattice(key, profile.name, size, bits, step)

    def write(self, payload: bytes, cover: Pixels) -> Pixels:
        """The best attempt. Whether it reads back is for the caller to check."""
        self._check_size(cover)
        name, view = self.profile.name, self.profile.view
        pages = view.look(cover, self._pages)
        salt = _fresh_salt(pages[_SALT])
        lattice = self._lattice_for(salt)
        readings = networks.extract(name, pages)
        start, weights = lattice.symbols(readings), _texture(readings)
        goal = nearest_meaning(start, self.profile.code.encode(payload))
        move = goal - start
        # A large cover's page averages JPEG's noise away, so it can afford a rougher first round.
        tolerance = max(self.profile.tolerance, _ROUGH * (min(cover.shape[:2]) >= 4 * SIDE))
        best, least = cover, np.inf
        for _ in range(_ROUNDS):
            steps = (
                weighted_steps(lattice, move, weights)
                if self.profile.discreet
                else lattice.steps(move)
            )
            change = networks.change(name, pages, steps)
            if self.profile.discreet:
                change[_SALT] = salt - pages[_SALT]
            stego = view.changed(cover, change)
            miss = goal - lattice.symbols(networks.extract(name, view.look(stego, self._pages)))
            error = np.sqrt(np.mean(miss**2))
            if error >= least:
                break
            best, least = stego, error
            if error <= tolerance:
                break
            move += miss  # make up for what clipping and resizing took
        return best

    def read(self, pixels: Pixels) -> Iterator[bytes]:
        """Candidates: the payload as read and then, if asked, as corrected. None if it is empty."""
        if not self.profile.view.fits(pixels, self._pages):
            return
        pages = self.profile.view.look(pixels, self._pages)
        readings = networks.extract(self.profile.name, pages)
        coded, distance = meaning(self._lattice_for(pages[_SALT]).symbols(readings))
        if distance.mean() > _EMPTY:
            return
        yield coded[: self._length]
        corrected = self.profile.code.decode(coded, self._length, distance.reshape(-1, 8).max(1))
        if corrected is not None:
            yield corrected

    def _lattice_for(self, salt: Pixels) -> Lattice:
        if not self.profile.discreet:
            return self.lattice
        return self.lattice.salted(np.packbits(salt & 1).tobytes())

    def _check_size(self, cover: Pixels) -> None:
        height, width, _ = cover.shape
        if self._pages > self.profile.most_pages:
            raise UnsuitableCover(f"this template is too long for the {self.profile.name} profile")
        if min(height, width) < SIDE or not self.profile.view.fits(cover, self._pages):
            side = self.least_side
            raise UnsuitableCover(
                f"the cover is too small: {width}x{height}; {side}x{side} will do"
            )


def _texture(readings: Floats) -> Floats:
    """How much of the change each reading should take: most where its block has fine detail."""
    detail = np.square(readings).mean(axis=-1, keepdims=True)
    weights = _SMOOTH_SHARE + np.square(detail / (detail + _DETAIL + 3 * np.median(detail)))
    return np.broadcast_to(
        np.minimum(weights, _MOST_SHARE * weights.mean()), readings.shape
    ).ravel()


def _fresh_salt(samples: Pixels) -> Pixels:
    """Half of them, at random, move up or down by one."""
    random = np.frombuffer(os.urandom(len(samples)), np.uint8)
    moved = samples + np.array([0, 1, 0, -1])[random % 4]
    return np.where((moved < 0) | (moved > 255), samples ^ 1, moved)
