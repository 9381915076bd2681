"""Pictures in: any form that users bring becomes upright 8-bit RGB, within stated limits."""

import io
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from faceveil.errors import UnreadableImage
from faceveil.files import files_in

Pixels: TypeAlias = NDArray[Any]

MAX_PIXELS = 120_000_000
MAX_BYTES = 400 * 2**20
SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg", ".mpo"}
    | {".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
# Naming the decoders keeps users' files away from the others, one of which runs Ghostscript.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF", "HEIF")
_COLOUR_TAGS = ("icc_profile", "gamma", "chromaticity", "srgb")
_STRIP_PIXELS = 2**17  # stays in the processor's cache

pillow_heif.register_heif_opener()


@dataclass(frozen=True, eq=False, repr=False)
class Picture:
    """Pixels, with what decides their look and no other metadata."""

    pixels: Pixels
    alpha: Pixels | None = None
    colour_tags: dict[str, Any] = field(default_factory=dict)
    reduction: float = 1  # how many times smaller than its file it was decoded

    def on_white(self) -> Pixels:
        """The picture as it shows where transparency is not kept."""
        if self.alpha is None:
            return self.pixels
        page = Image.new("RGB", self.alpha.shape[::-1], "white")
        page.paste(Image.fromarray(self.pixels), mask=Image.fromarray(self.alpha))
        return _copy_out(page)[0]


PictureSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | Pixels | Picture


def load_picture(
    source: PictureSource, *, least_side: int | None = None, max_pixels: int = MAX_PIXELS
) -> Picture:
    """Decode `source`. With `least_side`, a JPEG may come smaller, but with no side below that."""
    source = read_source(source)
    if isinstance(source, Picture):
        return source
    if isinstance(source, np.ndarray):
        return Picture(_checked_array(source))
    try:
        if isinstance(source, Image.Image):
            _check_size(*source.size)
            return _to_picture(ImageOps.exif_transpose(source))
        return _decode(source, least_side, max_pixels)
    except UnidentifiedImageError:
        raise UnreadableImage(
            "not a picture, or its header is damaged (JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF "
            "and PGM are read)"
        ) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise _too_many_pixels(max_pixels) from None
    except (UnreadableImage, MemoryError):
        raise
    except Exception as error:  # decoders report damage with a dozen unrelated types
        raise UnreadableImage(f"the picture is truncated or damaged: {error}") from None


def read_source(source: PictureSource) -> bytes | Image.Image | Pixels | Picture:
    """Turn a path into its bytes, so that a pipe or a changing file is read only once."""
    if isinstance(source, str | os.PathLike):
        try:
            with Path(source).open("rb") as file:
                size = os.fstat(file.fileno()).st_size
                _check_bytes(size)
                source = file.read(size or MAX_BYTES + 1)  # a pipe has no size
        except OSError as error:
            raise UnreadableImage(f"cannot read the picture: {error.strerror}") from None
        except ValueError:
            raise UnreadableImage("cannot read the picture: that is not a path") from None
    if isinstance(source, bytes):
        _check_bytes(len(source))
    elif not isinstance(source, Image.Image | np.ndarray | Picture):
        raise UnreadableImage(
            f"a picture is a path, bytes, a PIL image or an array, not {type(source).__name__}"
        )
    return source


def pictures_in(folder: Path) -> list[Path]:
    return [path for path in files_in(folder) if path.suffix.lower() in SUFFIXES]


def _decode(data: bytes, least_side: int | None, max_pixels: int) -> Picture:
    image = Image.open(io.BytesIO(data), formats=_FORMATS)
    _check_size(*image.size, max_pixels)
    long_side = max(image.size)
    if least_side and image.format in ("JPEG", "MPO"):
        image.draft(None, (least_side, least_side))
    ImageOps.exif_transpose(image, in_place=True)
    return replace(_to_picture(image), reduction=long_side / max(image.size))


def _to_picture(image: Image.Image) -> Picture:
    tags = {tag: image.info[tag] for tag in _COLOUR_TAGS if image.info.get(tag) is not None}
    if image.mode.startswith("I"):
        image = _from_16_bits(image)
    profile = tags.get("icc_profile", b"")
    if profile[16:20] != b"RGB ":  # the header's colour space; RGB pixels can carry no other
        tags.pop("icc_profile", None)
    if (profile[16:20], image.mode) in ((b"CMYK", "CMYK"), (b"GRAY", "L"), (b"GRAY", "LA")):
        image = _to_srgb(image, profile)
    return Picture(*_copy_out(image), tags)


def _from_16_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255 instead of scaling."""
    deep = np.asarray(image)
    grey = Image.fromarray((deep >> 8).astype(np.uint8))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(deep != image.info["transparency"]))
    return grey


def _to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    colours = image.getchannel("L") if image.mode == "LA" else image
    srgb = ImageCms.createProfile("sRGB")
    converted = ImageCms.profileToProfile(colours, io.BytesIO(profile), srgb, outputMode="RGB")
    assert converted is not None
    if image.has_transparency_data:
        converted.putalpha(image.convert("LA").getchannel("A"))
    return converted


def _copy_out(image: Image.Image) -> tuple[Pixels, Pixels | None]:
    """RGB and alpha arrays. Done whole, this would hold three more copies of a large picture."""
    width, height = image.size
    mode = "RGBA" if image.has_transparency_data else "RGB"
    pixels = np.empty((height, width, 3), np.uint8)
    alpha = np.empty((height, width), np.uint8) if mode == "RGBA" else None
    step = -(-_STRIP_PIXELS // width)
    for top in range(0, height, step):
        rows = slice(top, min(top + step, height))
        strip = image if height <= step else image.crop((0, top, width, rows.stop))
        strip = strip if strip.mode == mode else strip.convert(mode)
        # Pillow holds four bytes a pixel, and OpenCV is the quicker at dropping the fourth.
        four = np.frombuffer(strip.tobytes("raw", "RGBX" if alpha is None else mode), np.uint8)
        cv2.cvtColor(four.reshape(-1, width, 4), cv2.COLOR_RGBA2RGB, dst=pixels[rows])
        if alpha is not None:
            alpha[rows] = four[3::4].reshape(-1, width)
    return pixels, None if alpha is None or alpha.min() == 255 else alpha


def _checked_array(array: Pixels) -> Pixels:
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3:
        raise UnreadableImage(
            f"a picture array is RGB uint8 of shape (height, width, 3), not {array.dtype} of shape "
            f"{array.shape}; wrap an embedding in faceveil.Embedding"
        )
    _check_size(*array.shape[:2])
    return np.ascontiguousarray(array)


def _check_size(width: int, height: int, max_pixels: int = MAX_PIXELS) -> None:
    if width * height > max_pixels:
        raise _too_many_pixels(max_pixels)
    if width * height == 0:
        raise UnreadableImage("the picture has no pixels")


def _too_many_pixels(max_pixels: int) -> UnreadableImage:
    return UnreadableImage(f"the picture is past the limit of {max_pixels // 10**6} megapixels")


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise UnreadableImage(f"the file is past the limit of {MAX_BYTES // 2**20} MiB")
