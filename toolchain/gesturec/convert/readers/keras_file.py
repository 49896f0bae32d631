"""The description and weights in a Keras file, read as data: nothing in it is deserialized."""

import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gesturec.convert.graph.nodes import check_size
from gesturec.errors import import_extra
from gesturec.model.checks import require

h5py = import_extra("h5py", "tensorflow")

MODELS = ("Sequential", "Functional", "Model")

_MAX_MEMBER_BYTES = 128 * 2**20
_BUILT_IN_FILTERS = {h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32}
_WORD_START = re.compile(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class Layer:
    """`entry` is the layer's JSON; `weights` are in Keras's order; a nested model has `layers`."""

    entry: dict[str, Any]
    weights: list[np.ndarray]
    layers: list["Layer"]

    @property
    def config(self) -> dict[str, Any]:
        config = self.entry["config"]
        return config if isinstance(config, dict) else {}

    @property
    def kind(self) -> str:
        """The class, or for TensorFlow's operations among Keras 2 layers, the function."""
        kind = str(self.entry["class_name"])
        module = self.entry.get("module", "keras") or "custom"
        if module.split(".")[0] not in ("keras", "tf_keras"):
            return f"{module}.{kind}"  # A class of the user's may share a name with one of Keras's.
        return f"tf.{self.config['function']}" if kind == "TFOpLambda" else kind

    @property
    def name(self) -> str:
        return str(self.entry.get("name") or self.config.get("name", ""))


def open_archive(content: bytes) -> Layer:
    """A `.keras` file: a zip archive."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        require(
            "config.json" in archive.namelist(),
            "it is a zip archive but not a Keras model. A PyTorch checkpoint can run code and is "
            "never opened: export it to ONNX, or pass the module to `gesturec.import_model`",
        )
        entry = json.loads(_member(archive, "config.json"))
        with h5py.File(io.BytesIO(_member(archive, "model.weights.h5"))) as file:
            return _archived(entry, "", _datasets(file))


def open_hdf5(content: bytes) -> Layer:
    """An `.h5` or `.hdf5` file."""
    with h5py.File(io.BytesIO(content)) as file:
        datasets = _datasets(file)
        require(
            "model_config" in file.attrs,
            "it holds weights but no model: save it with `model.save`, not `save_weights`",
        )
        entry = json.loads(file.attrs["model_config"])
        layers = []
        for child in _children(entry):
            group = f"model_weights/{child['config']['name']}"
            listed = file[group].attrs["weight_names"] if group in file else []
            names = [name.decode() if isinstance(name, bytes) else name for name in listed]
            layers.append(_named(child, {name: datasets[f"{group}/{name}"] for name in names}))
        return Layer(entry, [], layers)


def _children(entry: dict[str, Any]) -> list[dict[str, Any]]:
    if entry["class_name"] not in MODELS:
        return []
    config = entry["config"]
    return config if isinstance(config, list) else config["layers"]


def _archived(entry: dict[str, Any], path: str, datasets: dict[str, Any]) -> Layer:
    """Archives file a layer under its class, numbered in order: `dense`, `dense_1`."""
    folder = "layers"
    if any(name.startswith("_layer_checkpoint_dependencies") for name in datasets):
        folder = "_layer_checkpoint_dependencies"  # Keras 2.12 and 2.13
    seen: Counter[str] = Counter()
    layers = []
    for child in _children(entry):
        name = _WORD_START.sub("_", child["class_name"]).lower()
        step = 1 if folder == "layers" else 2
        suffix = f"_{seen[name] * step}" if seen[name] else ""
        seen[name] += 1
        layers.append(_archived(child, f"{path}{folder}/{name}{suffix}/", datasets))
    return Layer(entry, list(_numbered(f"{path}vars/", datasets)), layers)


def _numbered(prefix: str, datasets: dict[str, Any]) -> Iterator[np.ndarray]:
    for number in range(len(datasets)):
        if f"{prefix}{number}" not in datasets:
            return
        yield _array(datasets[f"{prefix}{number}"])


def _named(entry: dict[str, Any], datasets: dict[str, Any]) -> Layer:
    """A nested model lists all its weights together, each under its layer's name."""
    if entry["class_name"] not in MODELS:
        return Layer(entry, [_array(dataset) for dataset in datasets.values()], [])
    layers = []
    for child in _children(entry):
        own = {name: value for name, value in datasets.items() if _is_within(name, child)}
        layers.append(_named(child, own))
    return Layer(entry, [], layers)


def _is_within(name: str, entry: dict[str, Any]) -> bool:
    if entry["class_name"] in MODELS:
        return any(_is_within(name, child) for child in _children(entry))
    return name.split("/")[-2:-1] == [entry["config"]["name"]]


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    size = archive.getinfo(name).file_size
    require(size <= _MAX_MEMBER_BYTES, f"its {name} unpacks to {size:,} bytes: use a smaller model")
    return archive.read(name)


def _datasets(file: Any) -> dict[str, Any]:
    """Every array by its path, once no link is found that could lead out of the file."""
    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    require(
        all(isinstance(link, h5py.HardLink) for link in links.values()),
        "it holds HDF5 links, which could open other files: save it again with Keras",
    )
    members = {name.replace("\\", "/"): file[name] for name in links}  # Keras 2 on Windows
    return {name: member for name, member in members.items() if isinstance(member, h5py.Dataset)}


def _array(dataset: Any) -> np.ndarray:
    settings = dataset.id.get_create_plist()
    filters = {settings.get_filter(n)[0] for n in range(settings.get_nfilters())}
    require(
        not (dataset.is_virtual or dataset.external) and filters <= _BUILT_IN_FILTERS,
        "its weights need other files or an HDF5 plug-in: save it again with Keras",
    )
    require(dataset.dtype.kind in "fiu", f"it holds {dataset.dtype} weights: save it in float32")
    check_size(dataset.shape)
    check_size(dataset.chunks or ())
    return np.asarray(dataset[()])
