"""The paper's two stages: the ResNet learns the classes, then episodes teach FiLM to adapt it."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from gesturec.data import Dataset
from gesturec.errors import InputError, MissingTool, import_extra
from gesturec.files import PathLike
from gesturec.learn.descent import Descent, falling
from gesturec.learn.fewshot.pairs import group
from gesturec.learn.fewshot.paper.file import Design, PaperModel
from gesturec.learn.fewshot.paper.network import FEATURES, PreGesNet, ResNet
from gesturec.learn.fewshot.paper.pictures import Picture, batch_of, pictures_of
from gesturec.progress import progress

IMAGENET_MODEL = "timm/resnet18.a1_in1k"
STEPS, EPISODES = 400, 300
_BATCH = 32
_CLASS_RATE = 2e-3  # these starting weights are large, and learn slowly at the paper's rate
_EPISODE_RATE = 5e-4
_REGULARIZATION = 1e-3
_WAYS, _SHOTS, _QUERIES = 10, 2, 2

Person = list[list[int]]


def pretrain_paper(
    dataset: Dataset,
    design: Design,
    tone_hz: int,
    seed: int,
    effort: float = 1.0,
    weights: PathLike | None = None,
) -> PaperModel:
    labels = dataset.required_labels("pretrain --recipe paper")
    pictures = pictures_of(dataset, tone_hz)
    people = people_with_tasks(dataset)
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = PreGesNet(design)
        start_from(network.resnet, weights)
        learn_classes(network, pictures, labels, math.ceil(STEPS * effort), rng)
        learn_to_adapt(network, pictures, people, math.ceil(EPISODES * effort), rng)
    return packaged(network, tone_hz)


def packaged(network: PreGesNet, tone_hz: int) -> PaperModel:
    arrays = tuple((name, values.numpy()) for name, values in network.state_dict().items())
    return PaperModel(network.design, tone_hz, arrays)


def people_with_tasks(dataset: Dataset) -> list[Person]:
    """For each person who can fill an episode, the indices of each class."""
    people = [
        [indices for indices in person.values() if len(indices) > 1]
        for person in group(dataset).values()
    ]
    if people := [person for person in people if len(person) > 1]:
        return people
    raise InputError(
        "the paper's recipe trains on tasks from one person: it needs somebody with two examples "
        "each of two gestures, in files named <label>/<user>-*"
    )


def start_from(resnet: ResNet, weights: PathLike | None) -> None:
    """Take every layer that the file has. ResNet-10 skips some, and ResNet-34 has more."""
    path = Path(weights) if weights else _imagenet_weights()
    try:
        stored = safetensors.torch.load_file(path)
        missing = resnet.load_state_dict(stored, strict=False).missing_keys
    except (OSError, RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(f"{path} is not a safetensors file of ResNet-18 or -34 weights") from error
    if "layer4.0.conv1.weight" in missing:
        raise InputError(f"{path} holds no ResNet: give model.safetensors of {IMAGENET_MODEL}")


def _imagenet_weights() -> Path:
    hub = import_extra("huggingface_hub", "paper")
    try:
        return Path(hub.hf_hub_download(IMAGENET_MODEL, "model.safetensors"))
    except OSError as error:
        raise MissingTool(
            f"cannot download {IMAGENET_MODEL} from Hugging Face: fetch its model.safetensors "
            "yourself and give it as --weights"
        ) from error


def learn_classes(
    network: PreGesNet,
    pictures: Sequence[Picture],
    labels: Sequence[str],
    steps: int,
    rng: Generator,
) -> None:
    names, classes = np.unique(labels, return_inverse=True)
    head = nn.Linear(FEATURES, len(names))

    def loss() -> Tensor:
        chosen = rng.choice(len(pictures), min(_BATCH, len(pictures)), replace=False)
        batch = batch_of((pictures[n] for n in chosen), network.design.picture_size)
        return functional.cross_entropy(head(network(batch)), torch.from_numpy(classes[chosen]))

    with progress("Pretraining the ResNet", steps) as advance:
        Descent(network.resnet, head, weight_decay=0).run(
            loss, falling(_CLASS_RATE, steps), advance
        )


def learn_to_adapt(
    network: PreGesNet,
    pictures: Sequence[Picture],
    people: list[Person],
    steps: int,
    rng: Generator,
) -> None:
    """Episodes of one person each. The ResNet stays as it is."""
    if network.adapter is None:
        return
    network.resnet.eval().requires_grad_(False)

    def loss() -> Tensor:
        person = people[rng.integers(len(people))]
        classes = [person[n] for n in rng.permutation(len(person))[:_WAYS]]
        each = min(_SHOTS + _QUERIES, *map(len, classes))
        chosen = np.array([rng.choice(indices, each, replace=False) for indices in classes]).T
        batch = batch_of((pictures[n] for n in chosen.ravel()), network.design.picture_size)
        shots = min(_SHOTS, each - 1)
        film = network.film(network.summarize(batch[: shots * len(classes)]))
        vectors = network(batch, film).reshape(each, len(classes), FEATURES)
        distances = network.distances(vectors[shots:].flatten(0, 1), vectors[:shots].mean(dim=0))
        wanted = torch.arange(len(classes)).repeat(each - shots)
        size = torch.stack([parameters.square().sum() for parameters in film]).sum()
        return functional.cross_entropy(-distances, wanted) + _REGULARIZATION * size

    with progress("Training FiLM on episodes", steps) as advance:
        Descent(network.adapter, weight_decay=0).run(loss, falling(_EPISODE_RATE, steps), advance)
