"""What one generation of keys does: embedding to template, template into a picture and back."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from faceveil.errors import InvalidStego
from faceveil.faces.crops import Crop
from faceveil.faces.embedding import Embedding
from faceveil.keys import seal
from faceveil.keys.keyring import Generation
from faceveil.pictures import Picture
from faceveil.schemes.protocol import Scheme
from faceveil.stego import challenge, hiding
from faceveil.stego.codec import Codec
from faceveil.stego.picture import Stego
from faceveil.stego.profiles import FINE, ROBUST


class Revealed(NamedTuple):
    template: bytes
    payload: bytes  # the same in every copy of a picture, and in no other picture


class Protection:
    def __init__(self, scheme: Scheme, keys: Generation, context: bytes) -> None:
        self.keys = keys
        self._scheme = scheme
        self._context = context
        hiding_key = keys.key("hiding")
        self._fine = Codec(hiding_key, FINE, scheme.length + seal.OVERHEAD)
        self._robust = Codec(hiding_key, ROBUST, scheme.compact_length + seal.OVERHEAD)

    @cached_property
    def protect(self) -> Callable[[Embedding | Crop], bytes]:
        return self._scheme.protector(self.keys.key("transform"))

    def hide(self, template: bytes, cover: Picture, *, robust: bool) -> Stego:
        message = self._scheme.compact(template) if robust else template
        payload = seal.seal(message, self.keys, self._context)
        return hiding.hide(payload, cover, self._robust if robust else self._fine)

    def answer(self, template: bytes, password: str) -> Stego:
        code = challenge.draw(password, self._fine.least_side)
        payload = seal.seal(template, self.keys, self._context, password.encode())
        return hiding.hide(payload, Picture(code[..., None].repeat(3, axis=2)), self._fine)

    def reveal(self, stego: Stego) -> Revealed:
        problem = (
            "the picture holds no face for these keys: it is an ordinary picture, is another "
            "vault's, was made before a re-keying, or was edited or recompressed"
        )
        password = (stego.password or "").encode() if isinstance(stego, challenge.Answer) else None
        for codec in (self._fine, self._robust):
            for payload in codec.read(stego.pixels):
                message = seal.unseal(payload, self.keys, self._context, password)
                if message is not None:
                    compact = codec is self._robust
                    return Revealed(self._scheme.expand(message) if compact else message, payload)
                problem = "the picture was damaged or tampered with, or was made for a login"
        raise InvalidStego(problem)

    def payload_of(self, stego: Stego) -> bytes:
        """Of an ordinary picture, or of a login's."""
        with suppress(InvalidStego):
            return self.reveal(stego).payload
        return self.reveal(challenge.Answer(stego.pixels)).payload
