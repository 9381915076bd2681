"""Hiding with proof: a picture is handed out only after it has been read back."""

import io
from collections.abc import Iterator
from dataclasses import replace

from PIL import Image

from faceveil.errors import UnsuitableCover
from faceveil.pictures import Picture, Pixels, load_picture
from faceveil.stego.codec import Codec
from faceveil.stego.picture import Stego
from faceveil.stego.profiles import ROBUST
from faceveil.stego.views import SIDE, shrunk

_CHAT_SIDE = 1280
_CHAT_QUALITY = 75


def hide(payload: bytes, cover: Picture, codec: Codec) -> Stego:
    picture = replace(cover, pixels=codec.write(payload, cover.pixels))
    robust = codec.profile is ROBUST
    if payload not in codec.read(picture.pixels):
        raise UnsuitableCover(
            f"this cover cannot hold a {codec.profile.name} payload; choose an ordinary photo"
        )
    if robust and not all(payload in codec.read(copy) for copy in _as_sent(picture)):
        raise UnsuitableCover(
            "this cover cannot hold a robust payload through JPEG; choose a larger photo, or one "
            "with less pure black, pure white or transparency"
        )
    return Stego(picture, robust=robust)


def _as_sent(picture: Picture) -> Iterator[Pixels]:
    """The picture as a chat app would pass it on, and as its own JPEG file would show it."""
    pixels = picture.on_white()
    height, width, _ = pixels.shape
    scale = max(_CHAT_SIDE / max(height, width), SIDE / min(height, width))
    if scale < 1:
        pixels = shrunk(pixels, (round(width * scale), round(height * scale)))
    own_file = Stego(pixels, robust=True).to_bytes("jpeg")
    sent = io.BytesIO()
    Image.fromarray(pixels).save(sent, "JPEG", quality=_CHAT_QUALITY)
    yield from (load_picture(file).pixels for file in (sent.getvalue(), own_file))
