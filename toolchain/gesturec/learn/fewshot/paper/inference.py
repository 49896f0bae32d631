"""Enrolling gestures in a model of the paper's recipe, and naming them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from gesturec.errors import InputError
from gesturec.learn.fewshot.enrolment import by_label
from gesturec.learn.fewshot.paper.file import PaperModel, Task
from gesturec.learn.fewshot.paper.network import FEATURES, SUMMARY_SIZE, PreGesNet
from gesturec.learn.fewshot.paper.pictures import Picture, batch_of

_BATCH = 32


class Recogniser:
    def __init__(self, model: PaperModel) -> None:
        self.model = model
        with torch.device("meta"):
            self._network = PreGesNet(model.design).eval()
        weights = {name: torch.tensor(values) for name, values in model.weights}
        kinds = {name: values.dtype for name, values in self._network.state_dict().items()}
        task = model.task
        try:
            if any(kinds.get(name) != values.dtype for name, values in weights.items()) or (
                task
                and (task.prototypes.shape, task.summary.shape)
                != ((len(task.names), FEATURES), (SUMMARY_SIZE,))
            ):
                raise RuntimeError
            self._network.load_state_dict(weights, assign=True)
        except RuntimeError as error:
            raise InputError("the model's weights do not fit its design: restore it") from error

    @torch.no_grad()
    def enroll(self, pictures: Sequence[Picture], labels: Sequence[str]) -> list[str]:
        """Replace the task, whose FiLM no earlier prototype would fit, and name its examples."""
        sums = [len(batch) * self._network.summarize(batch) for batch in self._batches(pictures)]
        summary = (torch.stack(sums).sum(dim=0) / len(pictures)).numpy()
        vectors = self._vectors(pictures, summary)
        classes = by_label(vectors.numpy(), labels)
        prototypes = np.array([own.mean(axis=0) for own in classes.values()])
        self.model = replace(self.model, task=Task(tuple(classes), prototypes, summary))
        return self._nearest(vectors)

    def task(self) -> Task:
        if self.model.task is None:
            raise InputError("the model has no classes: teach it some with `gesturec enroll`")
        return self.model.task

    @torch.no_grad()
    def classify(self, pictures: Sequence[Picture]) -> tuple[list[str], np.ndarray]:
        """The nearest prototype's name for each picture, and its features."""
        vectors = self._vectors(pictures, self.task().summary)
        return self._nearest(vectors), vectors.numpy()

    def _nearest(self, vectors: torch.Tensor) -> list[str]:
        task = self.task()
        nearest = self._network.distances(vectors, torch.tensor(task.prototypes).float()).argmin(1)
        return [task.names[index] for index in nearest.tolist()]

    def _vectors(self, pictures: Sequence[Picture], summary: np.ndarray) -> torch.Tensor:
        film = self._network.film(torch.tensor(summary).float())
        return torch.cat([self._network(batch, film) for batch in self._batches(pictures)])

    def _batches(self, pictures: Sequence[Picture]) -> Iterator[torch.Tensor]:
        for start in range(0, len(pictures), _BATCH):
            yield batch_of(pictures[start : start + _BATCH], self.model.design.picture_size)
