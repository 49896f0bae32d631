"""One thin reader for each foreign format; `read` picks it by the content of the file."""

from pathlib import Path

import numpy as np

from gesturec.convert.graph.nodes import Graph
from gesturec.errors import GesturecError, InputError
from gesturec.model.checks import require

MAX_FILE_BYTES = 32 * 2**20

_PICKLE_SUFFIXES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".joblib")


def read(path: Path) -> Graph:
    """No file is opened but `path` and, for ONNX, the weights that torch saves in `path`.data."""
    require(
        path.suffix.lower() not in _PICKLE_SUFFIXES,
        "a checkpoint or pickle can run code and is never opened. Export it to ONNX, or pass the "
        "module to `gesturec.import_model`",
    )
    content = _content(path)
    try:
        with np.errstate(all="ignore"):
            return _parse(content, path)
    except GesturecError:
        raise
    except Exception as error:  # Parsers of four formats each fail on damage in their own ways.
        raise InputError(
            "it is damaged, or is not an ONNX, Keras or TFLite model "
            f"({type(error).__name__}: {error!s:.200}). Save or copy it again"
        ) from error


def _content(path: Path) -> bytes:
    require(not path.is_dir(), "it is a folder: save the model as one ONNX, Keras or TFLite file")
    require(path.is_file(), f"there is no file {path}")
    size = path.stat().st_size
    require(size, f"{path.name} is empty: save or copy it again")
    require(
        size <= MAX_FILE_BYTES,
        f"{path.name} has {size:,} bytes, over the limit of {MAX_FILE_BYTES >> 20} MiB and far "
        "beyond a microcontroller: use a smaller model",
    )
    return path.read_bytes()


def _parse(content: bytes, path: Path) -> Graph:
    if content[4:8] == b"TFL3":
        from gesturec.convert.readers import tflite_reader

        return tflite_reader.read(content)
    if content.startswith((b"PK", b"\x89HDF")):
        from gesturec.convert.readers import keras_file, keras_reader

        is_archive = content.startswith(b"PK")
        return keras_reader.read(
            (keras_file.open_archive if is_archive else keras_file.open_hdf5)(content)
        )
    from gesturec.convert.readers import onnx_reader

    beside = path.with_name(f"{path.name}.data")
    has_weights = beside.is_file() and not beside.is_symlink() and beside.stat().st_size
    return onnx_reader.read(content, _content(beside) if has_weights else None)
