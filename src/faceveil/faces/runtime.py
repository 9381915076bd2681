"""ONNX Runtime sessions on the device that was asked for, never quietly on another."""

from pathlib import Path

import onnxruntime

from faceveil.errors import BadInput, DeviceUnavailable, ModelUnavailable

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_SMALL_MODEL = 8 * 2**20


def check_device(device: str) -> None:
    if device not in _PROVIDERS:
        raise BadInput(f"the device is one of {', '.join(_PROVIDERS)}")
    if _PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise DeviceUnavailable(
            "this ONNX Runtime has no CUDA support: replace the onnxruntime package with "
            "onnxruntime-gpu, or use the device cpu"
        )


def start(path: Path, device: str, model: bytes | None = None) -> onnxruntime.InferenceSession:
    """A session for the file at `path`, or for `model`, an edited copy of it."""
    check_device(device)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # failures arrive as exceptions
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if path.stat().st_size < _SMALL_MODEL:
        options.intra_op_num_threads = 1  # handing out such short work costs more than it saves
    provider = _PROVIDERS[device]
    try:
        session = onnxruntime.InferenceSession(model or path, options, providers=[provider])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelUnavailable(f"cannot load the model file {path}: {error}") from None
    if provider not in session.get_providers():
        raise DeviceUnavailable("ONNX Runtime could not start CUDA; check the GPU and its driver")
    session.disable_fallback()
    return session
