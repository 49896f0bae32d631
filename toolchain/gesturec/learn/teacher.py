"""The teacher: what makes two gestures alike, learned by contrast between varied views."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from gesturec.learn.descent import Advance, Descent, falling
from gesturec.learn.material import Material

# One network for each. Low ones keep rare gestures apart, high ones join styles of one gesture.
_TEMPERATURES = (0.25, 0.3, 0.35, 0.4, 0.45, 0.5)
_CONTRAST_STEPS = 700
_NAMING_STEPS = 2000
_VIEWS = 48_000
_MAX_VIEW_VALUES = 2**25
_AVERAGED_VIEWS = 8
_BATCH = 128
_WIDTH = 256
_SOFTENING = 1.5


class Teacher:
    """Several small networks, each trained alone on the same stock of views."""

    def __init__(self, gestures: Material, rng: Generator, effort: float, device: str) -> None:
        self._effort, self._device = effort, device
        plain = gestures.features().to(device)
        size = max(plain.shape[1], gestures.select(np.arange(1)).inputs().size)
        total = min(_VIEWS, _MAX_VIEW_VALUES / size) * min(effort, 1)
        rounds = range(max(2, int(total / len(gestures))))
        views = torch.stack([gestures.varied(rng, 1).features() for _ in rounds]).to(device)
        strays = [gestures.strays(rng).features() for _ in rounds[::2]]
        self._mean = views.mean(dim=(0, 1))
        self._deviation = (views[0] - self._mean).std(correction=0) + 1e-6
        self._plain, self._views = self._standard(plain), self._standard(views)
        self._strays = self._standard(torch.cat(strays))

    @staticmethod
    def steps(effort: float) -> int:
        """How often `embeddings` and `namer` advance in all."""
        contrast = len(_TEMPERATURES) * _scaled(_CONTRAST_STEPS, effort)
        return contrast + _scaled(_NAMING_STEPS, effort)

    def embeddings(self, advance: Advance) -> list[np.ndarray]:
        """For each network, a unit vector for each gesture."""
        return [self._embedding(temperature, advance) for temperature in _TEMPERATURES]

    def namer(
        self, clusters: np.ndarray, count: int, advance: Advance
    ) -> Callable[[Material], np.ndarray]:
        """A function from any shapes to the chance that each belongs to each cluster.

        What is missing from 1 is the chance that the shape is no gesture at all.
        """
        network = self._network(count + 1)
        labels = torch.from_numpy(clusters).long().to(self._device)
        unknown = labels.new_full((_BATCH // 2,), count)

        def loss() -> Tensor:
            chosen = torch.randint(len(labels), (2 * _BATCH,))
            strays = self._strays[torch.randint(len(self._strays), (len(unknown),))]
            scores = network(torch.cat([self._view_of(chosen), strays]))
            return functional.cross_entropy(scores, torch.cat([labels[chosen], unknown]))

        rates = falling(5e-3, _scaled(_NAMING_STEPS, self._effort))
        Descent(network, weight_decay=0.2).run(loss, rates, advance)

        @torch.no_grad()
        def chances(shapes: Material) -> np.ndarray:
            scores = network(self._standard(shapes.features()))
            return (scores / _SOFTENING).softmax(dim=1)[:, :count].cpu().numpy()

        return chances

    def _embedding(self, temperature: float, advance: Advance) -> np.ndarray:
        network = self._network(64)
        batch = min(_BATCH, len(self._plain))
        partners = torch.arange(2 * batch, device=self._device).roll(batch)
        not_itself = -1e4 * torch.eye(2 * batch, device=self._device)

        def info_nce() -> Tensor:
            chosen = torch.randperm(len(self._plain))[:batch].repeat(2)
            vectors = functional.normalize(network(self._view_of(chosen)))
            likeness = torch.addmm(not_itself, vectors, vectors.T, alpha=1 / temperature)
            return functional.cross_entropy(likeness, partners)

        rates = falling(3e-3, _scaled(_CONTRAST_STEPS, self._effort))
        Descent(network, weight_decay=0.05).run(info_nce, rates, advance)
        with torch.no_grad():
            views = [self._plain] * 4 + list(self._views[:_AVERAGED_VIEWS])
            vectors = torch.stack([functional.normalize(network(view)) for view in views])
            return functional.normalize(vectors.mean(dim=0)).cpu().numpy()

    def _view_of(self, gestures: Tensor) -> Tensor:
        return self._views[torch.randint(len(self._views), gestures.shape), gestures]

    def _standard(self, features: Tensor) -> Tensor:
        return features.to(self._device).sub(self._mean).div_(self._deviation)

    def _network(self, outputs: int) -> nn.Module:
        layers: list[nn.Module] = []
        for size in (self._plain.shape[1], _WIDTH):
            layers += [nn.Linear(size, _WIDTH, bias=False), nn.BatchNorm1d(_WIDTH), nn.ReLU()]
        return nn.Sequential(*layers, nn.Linear(_WIDTH, outputs)).to(self._device)


def _scaled(steps: int, effort: float) -> int:
    return max(20, round(steps * effort))
