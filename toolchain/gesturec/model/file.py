"""The model file: safetensors, with the graph as JSON metadata and a checksum over both."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from gesturec.errors import InputError
from gesturec.files import PathLike, check_destination, write_file
from gesturec.model import records
from gesturec.model.model import Model

FORMAT_VERSION = 1
MODEL_FILE = "model.safetensors"
MAX_FILE_BYTES = 256 * 2**20
_METADATA_KEY = "gesturec"

ModelSource = Model | PathLike


def save(model: Model, path: PathLike) -> Path:
    """Write a model file; given a run folder, replace its chosen model."""
    return write_file(destination(path), to_bytes(model))


def destination(path: PathLike) -> Path:
    """Where `save` would write. A slip of the hand must not replace a recording with a model."""
    path = _model_path(path)
    check_destination(path)
    if path.exists() and path.suffix != ".safetensors":
        with path.open("rb") as existing:
            if (start := existing.read(64)) and b"__metadata__" not in start:
                raise InputError(f"{path} exists and is not a model file: choose another -o")
    return path


def _model_path(path: PathLike) -> Path:
    return Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)


def to_bytes(record: Any) -> bytes:
    """The file's content for a model, or for another dataclass made of the same parts."""
    arrays: dict[str, np.ndarray] = {}
    graph = records.encode(record, arrays, "model")
    header = {"version": FORMAT_VERSION, "sha256": _checksum(graph, arrays), "model": graph}
    return safetensors.numpy.save(arrays, {_METADATA_KEY: json.dumps(header)})


def load(source: ModelSource) -> Model:
    """Open a model file, or the chosen model of a run folder. A `Model` passes through."""
    if isinstance(source, Model):
        return source
    path = _model_path(source)
    if not path.is_file():
        raise InputError(f"{path} does not exist: give a model file or a finished run folder")
    model: Model = read(path, Model)
    return model


def read(path: Path, kind: Any) -> Any:
    """Read what `to_bytes` wrote, as a value of type `kind`."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB: it is not a gesturec model")
    return from_bytes(path.read_bytes(), kind, path)


def from_bytes(content: bytes, kind: Any, path: object = "a stored trial") -> Any:
    try:
        arrays = safetensors.numpy.load(content)
        # The library gives metadata only for a path. It is in the JSON after the 8-byte length.
        index = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        header = json.loads(index["__metadata__"][_METADATA_KEY])
        if header["version"] <= FORMAT_VERSION:
            if header["sha256"] != _checksum(header["model"], arrays):
                raise InputError("its checksum is wrong")
            if kind is not Model or header["model"]["type"] != "PaperModel":
                return records.decode(kind, header["model"], arrays)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, InputError) as error:
        raise InputError(
            f"{path} is damaged or is not a gesturec model ({error}). Restore it, or, for an "
            "ONNX, Keras or TFLite file, use `gesturec import`"
        ) from error
    if header["version"] <= FORMAT_VERSION:
        raise InputError(
            f"{path} is from `pretrain --recipe paper`, which runs only on the host (enroll -o, "
            "predict, listen): for anything else, pretrain with the default recipe"
        )
    raise InputError(
        f"{path} has format version {header['version']}, and this gesturec reads up to "
        f"{FORMAT_VERSION}: upgrade gesturec"
    )


def digest(model: Model) -> bytes:
    """Eight bytes that identify everything the chip computes."""
    return _digest(model.front_end, model.network, model.classifier)


def encoder_digest(model: Model) -> bytes:
    """Eight bytes that identify the vector space, which enrolled gestures belong to."""
    return _digest(model.network)


def _digest(*parts: object) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    return bytes.fromhex(_checksum(records.encode(parts, arrays, ""), arrays))[:8]


def _checksum(graph: Any, arrays: Mapping[str, np.ndarray]) -> str:
    checksum = hashlib.sha256(json.dumps(graph, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        checksum.update(f"{name} {array.dtype} {array.shape}".encode())
        checksum.update(array.tobytes())
    return checksum.hexdigest()
