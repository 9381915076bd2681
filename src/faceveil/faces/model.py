"""A face model: photo in, embedding out."""

from dataclasses import dataclass
from typing import Protocol

from numpy.typing import ArrayLike

from faceveil.card import ModelCard
from faceveil.faces import crop
from faceveil.faces.detection import Detection, Detector, Pick, Points
from faceveil.faces.embedding import Embedding
from faceveil.faces.locate import locate
from faceveil.faces.photo import Photo
from faceveil.pictures import PictureSource, Pixels


class Embedder(Protocol):
    size: int

    def framing(self, face: Detection) -> Points:
        """The affine map from the picture in which the face was found to the crop."""

    def embed(self, face: Pixels) -> ArrayLike: ...


@dataclass(frozen=True)
class FaceModel:
    card: ModelCard
    detector: Detector
    embedder: Embedder

    def embed(self, source: PictureSource, pick: Pick = "dominant") -> Embedding:
        return Embedding(self.embedder.embed(self.align(source, pick)))

    def align(self, source: PictureSource, pick: Pick = "dominant") -> Pixels:
        photo = Photo(source)
        found = locate(photo, self.detector, pick)
        framing = crop.after(self.embedder.framing(found.face), found.turning)
        pixels = photo.at_least(max(found.shape[:2]) * crop.magnification(framing))
        framing = crop.after(framing, crop.resizing(pixels.shape, found.shape))
        return crop.cut(pixels, framing, self.embedder.size)
