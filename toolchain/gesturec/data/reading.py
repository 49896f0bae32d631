"""From whatever the user names as data to a `Dataset`, and to the front end that suits it."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from gesturec.data import arrays, folders, pictures
from gesturec.data.dataset import Dataset
from gesturec.data.delimited import first_lines, read_table, read_text_file
from gesturec.data.recordings import is_recording, read_recording
from gesturec.data.stroke_csv import read_strokes
from gesturec.data.unipen import is_unipen, read_unipen
from gesturec.errors import InputError
from gesturec.files import PathLike
from gesturec.model import FoilFrontEnd, FrontEnd, Model, Shape
from gesturec.model.foil_settings import SCAN_RATE

DataSource = Dataset | np.ndarray | PathLike

_DEFAULT_FOIL = FoilFrontEnd()
_FOIL = re.compile(r"(\d{1,4})[x×](\d{1,4})((?:,(?:touch=\d{1,6}|lift=\d{1,6}ms))*)")  # noqa: RUF001


def read(source: DataSource, *, foil: FoilFrontEnd = _DEFAULT_FOIL) -> Dataset:
    """Read gestures of any kind. A raw recording is cut by `foil`, fitted to it if need be."""
    if isinstance(source, Dataset):
        return source
    if isinstance(source, np.ndarray):
        return Dataset(arrays=arrays.checked(source, "the array"))
    path = Path(source)
    try:
        return _read_path(path, foil)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text: save a table as CSV in UTF-8. Other data must be named "
            ".csv.gz, .npy, .npz, .png or .wav"
        ) from error
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename or path}: {error.strerror}. Check the path"
        ) from error


def read_for(model: Model, source: DataSource) -> tuple[Dataset, np.ndarray]:
    """The gestures as the model's own front end reads them, and their real-valued inputs."""
    front_end = model.front_end
    dataset = read(source, foil=front_end if isinstance(front_end, FoilFrontEnd) else _DEFAULT_FOIL)
    inputs = dataset.inputs(front_end, model.network.input_shape)
    if model.reference is None and not model.network.binary_input and _is_int8(dataset):
        # A model that came as int8 takes int8 arrays as its source did: already quantized.
        inputs = model.network.quantizations[0].dequantize(inputs.astype(np.int8))
    return dataset, inputs


def _is_int8(dataset: Dataset) -> bool:
    return dataset.arrays is not None and dataset.arrays.dtype == np.int8


def _read_path(path: Path, foil: FoilFrontEnd) -> Dataset:
    if path.is_dir():
        return folders.read_folder(path)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a pipe or a device: save the data in a file, and name that")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty")
    if path.suffix.lower() in (".npy", ".npz"):
        values, labels = arrays.load(path)
        return Dataset(arrays=values, labels=labels)
    if path.suffix.lower() in folders.SUFFIXES:
        return folders.of_files([path], path.parent)
    content = read_text_file(path)
    if is_unipen(first_lines(content)):
        return read_unipen(path, content)
    table = read_table(path, content)
    return read_recording(table, foil) if is_recording(table) else read_strokes(table)


def front_end_for(dataset: Dataset, foil: FoilFrontEnd) -> tuple[FrontEnd, Shape]:
    """The front end and input shape with which to train on `dataset`."""
    if dataset.sounds is not None:
        raise InputError(
            "sounds are learned from examples: use `gesturec pretrain` and `gesturec enroll`"
        )
    if dataset.arrays is not None:
        return arrays.natural_front_end(dataset.arrays, foil)
    if dataset.pictures is not None:
        return pictures.natural_front_end(dataset.pictures, foil)
    if dataset.recording is not None:
        foil = _with_fitted_defaults(foil, dataset.recording.foil)
    return foil, foil.shape


def _with_fitted_defaults(given: FoilFrontEnd, fitted: FoilFrontEnd) -> FoilFrontEnd:
    """Settings that the user left alone become those with which the recording was read."""
    touch = fitted if given.touch_counts == FoilFrontEnd.touch_counts else given
    lift = fitted if given.lift_scans == FoilFrontEnd.lift_scans else given
    return replace(given, touch_counts=touch.touch_counts, lift_scans=lift.lift_scans)


def parse_foil(text: str) -> FoilFrontEnd:
    """Columns by rows, as `9x13`, and optionally more, as `9x13,touch=60,lift=400ms`."""
    match = _FOIL.fullmatch("".join(text.lower().split()))
    if not match:
        raise InputError(
            f"--foil {text!r} is not a foil: write columns by rows, like 9x13 "
            "or 9x13,touch=60,lift=400ms"
        )
    given = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", match[3])}
    return FoilFrontEnd(
        int(match[1]),
        int(match[2]),
        touch_counts=given.get("touch", FoilFrontEnd.touch_counts),
        lift_scans=given["lift"] * SCAN_RATE // 1000
        if "lift" in given
        else FoilFrontEnd.lift_scans,
    )
