"""Cutting a face out: where it lies, as an affine map from photo to crop, and the cut itself."""

import cv2
import numpy as np

from faceveil.faces.detection import Points
from faceveil.pictures import Pixels

# Eyes, nose and mouth corners in a 112x112 crop, as ArcFace and its successors were trained.
FIVE_POINTS = np.array(
    [
        (38.2946, 51.6963),
        (73.5318, 51.5014),
        (56.0252, 71.7366),
        (41.5493, 92.3655),
        (70.7299, 92.2041),
    ]
)


def similarity(points: Points, targets: Points) -> Points:
    """The least-squares rotation, scale and shift. In complex numbers it is a line fit."""
    source, target = points @ (1, 1j), targets @ (1, 1j)
    centred = source - source.mean()
    a = np.vdot(centred, target) / np.vdot(centred, centred)
    b = target.mean() - a * source.mean()
    return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])


def boxed(box: Points, margin: float, size: int) -> Points:
    """Stretches the box and its margin over the crop, as FaceNet was trained."""
    extent = box[1] - box[0]
    scale = size / (extent * (1 + 2 * margin))
    return np.column_stack([np.diag(scale), (margin * extent - box[0]) * scale])


def after(second: Points, first: Points) -> Points:
    return np.asarray(second @ np.vstack([first, (0, 0, 1)]))


def resizing(before: tuple[int, ...], then: tuple[int, ...]) -> Points:
    """The map between two sizes of one picture, given as array shapes."""
    scale = np.divide(then[1::-1], before[1::-1])
    return np.column_stack([np.diag(scale), (scale - 1) / 2])


def turning(shape: tuple[int, ...], turns: int) -> Points:
    """The map that `np.rot90` applies."""
    matrix, (height, width) = np.eye(2, 3), shape[:2]
    for _ in range(turns):
        matrix = after(np.array([[0, 1, 0], [-1, 0, width - 1]]), matrix)
        height, width = width, height
    return matrix


def magnification(matrix: Points) -> float:
    return float(np.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0])))


def cut(pixels: Pixels, matrix: Points, size: int) -> Pixels:
    # Bilinear sampling aliases when it shrinks much, so it cuts at a multiple that is averaged.
    factor = max(1, round(1 / magnification(matrix)))
    large = size * factor
    crop = cv2.warpAffine(pixels, after(resizing((size,) * 2, (large,) * 2), matrix), (large,) * 2)
    return cv2.resize(crop, (size, size), interpolation=cv2.INTER_AREA)
