"""A face model: photo in, embedding out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from numpy.typing import ArrayLike

from faceveil.card import ModelCard
from faceveil.faces.detection import Detection, Detector, Pick, Points
from faceveil.faces.embedding import Embedding
from faceveil.faces.locate import cut_out, locate
from faceveil.faces.photo import Photo
from faceveil.faces.runtime import at_work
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

    @at_work()
    def embed(self, source: PictureSource, pick: Pick = "dominant") -> Embedding:
        face = align(source, self.detector, pick, self.embedder.framing, self.embedder.size)
        return Embedding(self.embedder.embed(face))


def align(
    source: PictureSource,
    detector: Detector,
    pick: Pick,
    framing: Callable[[Detection], Points],
    size: int,
) -> Pixels:
    photo = Photo(source)
    found = locate(photo, detector, pick)
    return cut_out(photo, found, framing(found.face), size)
