"""The best recipe: an autoencoder whose vector is also drawn toward the teacher's clusters."""

import math
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.random import Generator
from sklearn.metrics import v_measure_score
from torch import Tensor, nn
from torch.nn import functional

from gesturec.convert.quantize import requantize
from gesturec.learn import training
from gesturec.learn.descent import Advance, Descent, falling, unwatched
from gesturec.learn.lesson import CERTAIN, Examples, Lesson
from gesturec.learn.modules import Encoder
from gesturec.learn.packaging import packaged, quantized, spread
from gesturec.learn.surgery import pruned
from gesturec.learn.training import KeepGoing, Trained
from gesturec.model import Model, Network
from gesturec.progress import progress
from gesturec_nas.space import Config

_BATCH = 128
_TRIAL_SECONDS = 8
_FINISH_SECONDS = 32
_LEAST_STEPS = 40
_RUNGS = (0.3, 0.6)  # shares of a trial's steps; pruning follows the first
_CHECKED_VIEWS = 4000
_WRAP_UP = 0.05
_FINE_TUNING = 0.05  # of the steps, with rounding simulated
_FINE_TUNING_RATE = 3e-4
_DECODER_WIDTH = 32
_ANCHOR = 8.0  # how far along its own axis a cluster lies
_ANCHOR_WEIGHT = 0.2
_UNKNOWN_PEAK = 3.0  # the peak at which a gesture and a stray shape are equally likely


def trial(
    lesson: Lesson,
    config: Config,
    rng: Generator,
    parent: Model | None,
    keep_going: KeepGoing,
    effort: float,
    device: str,
) -> Trained:
    """Train briefly without the held-out gestures, prune, and quantize."""
    student = _Student(lesson, config, lesson.views.for_training(), rng, device)
    network = training.first_weights(lesson, config, parent, rng)
    student.load(network, trained=parent is not None)
    steps = _steps(network, _TRIAL_SECONDS * effort)
    rate, done = float(config["learning_rate"]), 0.0
    remaining = steps - round(steps * _RUNGS[-1])
    for rung, share in enumerate(_RUNGS):
        student.train(falling(rate * (1 - done), round(steps * (share - done)), rate * (1 - share)))
        done = share
        promising = keep_going(rung, _disagreement(lesson, student.leading_axes(_checks(lesson))))
        if rung == 0 and config["pruning"]:
            narrow = pruned(student.encoder.network(), training.untrained(lesson, config))
            student.load(narrow, trained=True)
        if not promising:
            remaining = round(steps * _WRAP_UP)
            break
    student.train(falling(rate * (1 - done), remaining))
    original = student.network()
    familiar = Examples.joined(lesson.gestures, lesson.near).for_training()
    return student.result(packaged(lesson, original, quantized(lesson, original), familiar))


def finish(
    lesson: Lesson, config: Config, model: Model, rng: Generator, effort: float, device: str
) -> Trained:
    """Train on at length with every gesture, then fine-tune under int8 rounding."""
    student = _Student(lesson, config, lesson.views, rng, device)
    network = training.weights_of(lesson, model)
    student.load(network, trained=True)
    steps = _steps(network, _FINISH_SECONDS * effort)
    tuning_steps = round(steps * _FINE_TUNING)
    with progress("Training the chosen network", steps + tuning_steps) as advance:
        student.train(falling(float(config["learning_rate"]), steps), advance)
        original = student.network()
        integer = student.fine_tuned(quantized(lesson, original), tuning_steps, advance)
    familiar = Examples.joined(lesson.gestures, lesson.near)
    return student.result(packaged(lesson, original, integer, familiar))


def _steps(network: Network, seconds: float) -> int:
    return max(_LEAST_STEPS, round(seconds / training.step_seconds(network, _BATCH)))


def _checks(lesson: Lesson) -> Examples:
    """Good networks get nearly all the plain gestures right; strong views tell them apart."""
    views = lesson.views.for_scoring()
    clear = views[views.chances.max(axis=1) > CERTAIN // 2]
    plain = Examples.joined(lesson.gestures, lesson.near).for_scoring()
    return Examples.joined(plain, spread(clear, _CHECKED_VIEWS))


def _disagreement(lesson: Lesson, found: np.ndarray) -> float:
    """One less the V-measure of `found`, with the teacher's clusters standing in for labels."""
    agreement = v_measure_score(_checks(lesson).chances.argmax(axis=1), found)
    return max(1 - agreement, training.LEAST_ERROR)


@dataclass
class _Student:
    lesson: Lesson
    config: Config
    views: Examples
    rng: Generator
    device: str
    encoder: Encoder = field(init=False)
    decoder: nn.Module = field(init=False)

    def __post_init__(self) -> None:
        # The decoder never reaches the chip, and a small dense one costs the least to train.
        self.decoder = nn.Sequential(
            nn.Linear(self.lesson.clusters, _DECODER_WIDTH),
            nn.ReLU(),
            nn.Linear(_DECODER_WIDTH, math.prod(self.lesson.inputs.shape)),
        ).to(self.device)

    def load(self, network: Network, *, trained: bool) -> None:
        self.encoder = Encoder(network, batch_norm=True).to(self.device)
        if trained:
            self.encoder.adopt(self._inputs(spread(self.views, 4 * _BATCH)))

    def train(self, rates: np.ndarray, advance: Advance = unwatched) -> None:
        decay = float(self.config["weight_decay"])
        descent = Descent(self.encoder, self.decoder, weight_decay=decay)
        descent.run(lambda: self._loss(self.encoder), rates, advance)

    def network(self) -> Network:
        """The float encoder for real inputs."""
        return training.with_gain(self.encoder.network(), 1 / self.lesson.inputs.magnitude)

    def fine_tuned(self, integer: Network, steps: int, advance: Advance) -> Network:
        """Let the weights adapt to the rounding that the scales of `integer` bring."""
        magnitude = self.lesson.inputs.magnitude
        encoder = Encoder(self.encoder.network(), like=integer, input_unit=magnitude)
        descent = Descent(encoder.to(self.device), weight_decay=0)
        descent.run(lambda: self._loss(encoder), falling(_FINE_TUNING_RATE, steps), advance)
        return requantize(training.with_gain(encoder.network(), 1 / magnitude), integer)

    @torch.no_grad()
    def leading_axes(self, examples: Examples) -> np.ndarray:
        batches = self._inputs(examples).split(_BATCH)
        return torch.cat([self.encoder(batch).argmax(dim=1) for batch in batches]).cpu().numpy()

    def result(self, model: Model) -> Trained:
        lesson = self.lesson
        vectors = model.network.run(lesson.inputs.integers(_checks(lesson).inputs))
        error = _disagreement(lesson, model.classes().classify(vectors, reject=False))
        pixel_error = training.pixel_error(lesson, model.network, self.decoder, self.device)
        return Trained(model, error, pixel_error, lesson.stability)

    def _inputs(self, examples: Examples) -> Tensor:
        return training.scaled_inputs(self.lesson, examples.inputs, self.device)

    def _loss(self, encoder: Encoder) -> Tensor:
        batch = self.views[self.rng.integers(len(self.views), size=_BATCH)]
        inputs = self._inputs(batch)
        chances = torch.from_numpy(batch.chances / np.float32(CERTAIN)).to(self.device)
        vectors = encoder(inputs)

        # Cross-entropy is the KL divergence from the teacher, less a constant. Measuring each axis
        # against the mean, beside a fixed score for "unknown", trains the peak that the chip tests.
        heights = vectors - vectors.mean(dim=1, keepdim=True)
        scores = functional.pad(heights, (0, 1), value=_UNKNOWN_PEAK)
        unknown = (1 - chances.sum(dim=1, keepdim=True)).clamp(min=0)
        divergence = functional.cross_entropy(scores, torch.cat([chances, unknown], dim=1))
        # K-Means needs round clusters, which the softmax alone does not give.
        scatter = functional.mse_loss(vectors, _ANCHOR * chances)
        reconstruction = functional.binary_cross_entropy_with_logits(
            self.decoder(vectors), training.levels(self.lesson, inputs)
        )
        weight = float(self.config["reconstruction"])
        return divergence + _ANCHOR_WEIGHT * scatter + weight * reconstruction
