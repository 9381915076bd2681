"""Finding the one face that a photo is of, however small it is and whichever way up."""

from dataclasses import dataclass, replace

import numpy as np

from faceveil.errors import NoFace
from faceveil.faces import warp
from faceveil.faces.detection import Detection, Detector, Pick, Points, check_dominates, most_likely
from faceveil.faces.photo import Photo
from faceveil.pictures import Pixels

LEAST_FACE = 20  # pixels; smaller faces resemble each other more than their owners
_SIZES = (160, 400, 960, 2560)
_CLOSE_FACE = 64  # in the smallest size; landmarks are best at about this


@dataclass(frozen=True, eq=False)
class Sighting:
    """A face in a view of the photo. `view` maps a copy of it with `shape` to that view."""

    face: Detection
    everyone: list[Detection]
    shape: tuple[int, ...]
    view: Points


def locate(photo: Photo, detector: Detector, pick: Pick) -> Sighting:
    """Look at ever larger copies, until a face is large enough for its rivals to show."""
    found = None
    for size in _SIZES:
        pixels = photo.scaled(min(size, max(photo.long_side, _SIZES[0])))
        # Turning a large copy is dear, and the closer look below settles which way is up.
        enough = detector.sure_score if size <= _SIZES[1] else detector.fair_score
        found = _best_way_up(pixels, detector, pick, enough) or found
        if size >= photo.long_side or (found and _is_clear(found.face, detector)):
            break
    if found is None:
        raise NoFace("no face was found in the photo")
    if pick == "dominant":
        check_dominates(found.face, found.everyone)
    if found.face.side * photo.long_side / max(found.shape[:2]) < LEAST_FACE:
        raise NoFace(f"the face is too small to recognise: under {LEAST_FACE} pixels across")
    if found.face.side < 0.75 * _CLOSE_FACE or max(found.shape[:2]) > _SIZES[1]:
        return _closer(photo, found, detector) or found
    return found


def cut_out(photo: Photo, found: Sighting, framing: Points, size: int) -> Pixels:
    """`framing` maps the view to the result, which is cut from a copy that is large enough."""
    matrix = warp.after(framing, found.view)
    pixels = photo.at_least(max(found.shape[:2]) * warp.magnification(matrix))
    return warp.cut(pixels, warp.after(matrix, warp.resizing(pixels.shape, found.shape)), size)


def steadied(photo: Photo, found: Sighting, detector: Detector) -> Sighting:
    """A detector sees less tilt than there is, so it looks again at a view that is set upright."""
    for _ in range(4):
        found = _closer(photo, found, detector) or found
    return found


def _closer(photo: Photo, found: Sighting, detector: Detector) -> Sighting | None:
    size, upright = _SIZES[0], warp.similarity(found.face.landmarks, detector.tight_frame[0])
    turn = upright[:, :2] * _CLOSE_FACE / (found.face.side * warp.magnification(upright))
    zoom = np.column_stack([turn, size / 2 - turn @ found.face.centre])
    close = _best_way_up(cut_out(photo, found, zoom, size), detector, "center", detector.sure_score)
    if close is None or np.linalg.norm(close.face.centre - size / 2) > _CLOSE_FACE / 3:
        return None  # that is a neighbour
    return replace(
        close, shape=found.shape, view=warp.after(close.view, warp.after(zoom, found.view))
    )


def _is_clear(face: Detection, detector: Detector) -> bool:
    return face.side >= detector.clear_side and face.score >= detector.fair_score


def _best_way_up(pixels: Pixels, detector: Detector, pick: Pick, enough: float) -> Sighting | None:
    upright = best = _look(pixels, 0, detector, pick)
    for turns in (1, 3, 2):
        if best and best.face.score >= enough:
            break
        turned = _look(pixels, turns, detector, pick)
        if turned and turned.face.score > max(detector.fair_score, best.face.score if best else 0):
            best = turned
    if best and upright and best is not upright:
        # Turning the photo must not hide the rest of a group.
        others = [face.moved(best.view) for face in upright.everyone]
        apart = [o for o in others if np.linalg.norm(o.centre - best.face.centre) > best.face.side]
        best.everyone.extend(apart)
    return best


def _look(pixels: Pixels, turns: int, detector: Detector, pick: Pick) -> Sighting | None:
    turned = np.rot90(pixels, turns)
    if not (faces := detector.detect(turned)):
        return None
    face = most_likely(faces, pick, np.array(turned.shape[1::-1]) / 2)
    return Sighting(face, faces, pixels.shape, warp.turning(pixels.shape, turns))
