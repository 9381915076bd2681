"""Finding the one face that a photo is of, however small it is and whichever way up."""

from dataclasses import dataclass

import numpy as np

from faceveil.errors import NoFace
from faceveil.faces import warp
from faceveil.faces.detection import Detection, Detector, Pick, Points, check_dominates, most_likely
from faceveil.faces.photo import Photo
from faceveil.pictures import Pixels

LEAST_FACE = 20  # pixels; smaller faces resemble each other more than their owners
_SIZES = (160, 400, 1024, 2560)


@dataclass(frozen=True, eq=False)
class Sighting:
    """A face in a copy of the photo that had `shape`, and was then turned."""

    face: Detection
    everyone: list[Detection]
    shape: tuple[int, ...]
    turns: int

    @property
    def turning(self) -> Points:
        """The map that `np.rot90` applied."""
        height, width = self.shape[:2]
        matrix = np.eye(2, 3)
        for _ in range(self.turns):
            matrix = warp.after(np.array([[0, 1, 0], [-1, 0, width - 1]]), matrix)
            height, width = width, height
        return matrix


def locate(photo: Photo, detector: Detector, pick: Pick) -> Sighting:
    """Look at ever larger copies, until a face is large enough for its rivals to show."""
    found = None
    for size in _SIZES:
        pixels = photo.scaled(min(size, max(photo.long_side, _SIZES[0])))
        found = _best_way_up(pixels, detector, pick) or found
        if size >= photo.long_side or (found and _is_clear(found.face, detector)):
            break
    if found is None:
        raise NoFace("no face was found in the photo")
    if pick == "dominant":
        check_dominates(found.face, found.everyone)
    if found.face.side * photo.long_side / max(found.shape[:2]) < LEAST_FACE:
        raise NoFace(f"the face is too small to recognise: under {LEAST_FACE} pixels across")
    return found


def _is_clear(face: Detection, detector: Detector) -> bool:
    return face.side >= detector.clear_side and face.score >= detector.fair_score


def _best_way_up(pixels: Pixels, detector: Detector, pick: Pick) -> Sighting | None:
    upright = best = _look(pixels, 0, detector, pick)
    for turns in (1, 3, 2):
        if best and best.face.score >= detector.sure_score:
            break
        turned = _look(pixels, turns, detector, pick)
        if turned and turned.face.score > max(detector.fair_score, best.face.score if best else 0):
            best = turned
    if best and upright and best is not upright:
        # Turning the photo must not hide the rest of a group.
        others = [face.moved(best.turning) for face in upright.everyone]
        apart = [o for o in others if np.linalg.norm(o.centre - best.face.centre) > best.face.side]
        best.everyone.extend(apart)
    return best


def _look(pixels: Pixels, turns: int, detector: Detector, pick: Pick) -> Sighting | None:
    turned = np.rot90(pixels, turns)
    if not (faces := detector.detect(turned)):
        return None
    centre = np.array(turned.shape[1::-1]) / 2
    return Sighting(most_likely(faces, pick, centre), faces, pixels.shape, turns)
