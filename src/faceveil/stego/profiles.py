"""The two profiles. All but `tolerance` is part of the stego format."""

from dataclasses import dataclass

from faceveil.stego.ecc import Code
from faceveil.stego.views import Mosaic, Scaled, View


@dataclass(frozen=True)
class Profile:
    name: str
    view: View
    readings: int  # of one page
    page_bits: int  # the most that one page carries
    most_pages: int
    discreet: bool  # a lattice for each picture, and changes kept to texture; both need no loss
    code: Code
    strength: float  # the lattice's step when every reading carries a bit
    tolerance: float  # the writer refines until the symbols' root mean square error is this small


FINE = Profile("fine", Mosaic(), 8192, 5120, 64, True, Code(16), strength=1.2, tolerance=0.135)
ROBUST = Profile("robust", Scaled(), 4096, 4096, 1, False, Code(48), strength=1.22, tolerance=0.04)
PROFILES = (FINE, ROBUST)
