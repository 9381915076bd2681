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
from faceveil.stego.views import SIDE, halved, shrunk

_CHAT_SIDE = 1280
_CHAT_QUALITY = 75
_LARGE_COVER = 1024  # short sides
_THUMBNAIL_SIDE = 350


def hide(payload: bytes, cover: Picture, codec: Codec) -> Stego:
    def holds(file: bytes) -> bool:
        return payload in codec.read(load_picture(file).pixels)

    robust = codec.profile is ROBUST
    if robust and cover.alpha is None and min(cover.pixels.shape[:2]) >= _LARGE_COVER:
        # Each look at a large picture is dear. A thumbnail is as hard a test as all below.
        draft = codec.draft(payload, cover.pixels)
        if holds(_sent(_chat_sized(halved(draft, _THUMBNAIL_SIDE)))):
            return Stego(replace(cover, pixels=draft), robust=True)
    picture = replace(cover, pixels=codec.write(payload, cover.pixels))
    if robust and not all(map(holds, _as_received(picture.on_white()))):
        raise UnsuitableCover(
            "this cover cannot hold a robust payload through JPEG; choose a larger photo, or one "
            "with less pure black, pure white or transparency"
        )
    return Stego(picture, robust=robust)


def _as_received(pixels: Pixels) -> Iterator[bytes]:
    """The picture as a chat app would pass it on, and as its own JPEG file would show it."""
    pixels = _chat_sized(pixels)
    yield _sent(pixels)
    yield Stego(pixels, robust=True).to_bytes("jpeg")


def _chat_sized(pixels: Pixels) -> Pixels:
    height, width, _ = pixels.shape
    scale = max(_CHAT_SIDE / max(height, width), SIDE / min(height, width))
    return shrunk(pixels, (round(width * scale), round(height * scale))) if scale < 1 else pixels


def _sent(pixels: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=_CHAT_QUALITY)
    return file.getvalue()
