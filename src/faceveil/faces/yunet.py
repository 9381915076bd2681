"""The YuNet detector: a box and five landmarks for each face of about 10 to 300 pixels."""

from pathlib import Path

import cv2
import numpy as np

from faceveil.errors import ModelUnavailable
from faceveil.faces import runtime, warp
from faceveil.faces.detection import Detection
from faceveil.pictures import Pixels

_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for stride in _STRIDES for kind in ("cls", "obj", "bbox", "kps")]
_LEAST_SCORE = 0.7
_OVERLAP = 0.3


class YuNet:
    clear_side = 26
    sure_score = 0.925
    fair_score = 0.85
    tight_frame = (warp.FIVE_POINTS - (21, 30), (70, 80))

    def __init__(self, path: Path, device: str) -> None:
        self._session = runtime.start(path, device)
        if not {output.name for output in self._session.get_outputs()}.issuperset(_OUTPUTS):
            raise ModelUnavailable(f"the detector {path} is not a YuNet")
        if isinstance(self._session.get_inputs()[0].shape[2], int):
            self._session = runtime.start(path, device, _with_free_size(path))
        self._input = self._session.get_inputs()[0].name

    def detect(self, pixels: Pixels) -> list[Detection]:
        height, width = (-(-side // _STRIDES[-1]) * _STRIDES[-1] for side in pixels.shape[:2])
        blob = np.zeros((1, 3, height, width), np.float32)
        blob[0, ::-1, : pixels.shape[0], : pixels.shape[1]] = pixels.transpose(2, 0, 1)  # as BGR
        outputs = self._session.run(_OUTPUTS, {self._input: blob})

        rows = []
        for n, stride in enumerate(_STRIDES):
            is_face, is_object, boxes, points = (output[0] for output in outputs[4 * n : 4 * n + 4])
            squared = (is_face * is_object).ravel()
            hits = np.flatnonzero(squared >= _LEAST_SCORE**2)
            cells = np.column_stack(np.divmod(hits, width // stride)[::-1])
            sizes = np.exp(boxes[hits, 2:]) * stride
            corners = (cells + boxes[hits, :2]) * stride - sizes / 2
            landmarks = (np.tile(cells, 5) + points[hits]) * stride
            rows.append(np.column_stack([corners, sizes, landmarks, np.sqrt(squared[hits])]))
        found = np.concatenate(rows)
        kept = cv2.dnn.NMSBoxes(found[:, :4].tolist(), found[:, 14].tolist(), 0, _OVERLAP)
        return [
            Detection(row[:4].reshape(2, 2).cumsum(axis=0), row[4:14].reshape(5, 2), row[14])
            for row in found[list(kept)]
        ]


def _with_free_size(path: Path) -> bytes:
    """The published file declares 640x640, though the network works at any size."""
    import onnx

    model = onnx.load(path)
    _, _, height, width = model.graph.input[0].type.tensor_type.shape.dim
    height.dim_param, width.dim_param = "height", "width"
    for output in model.graph.output:
        output.type.tensor_type.shape.dim[1].dim_param = f"{output.name} anchors"
    model.graph.ClearField("value_info")
    return bytes(model.SerializeToString())
