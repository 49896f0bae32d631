"""The paper's recipe: an autoencoder trained on reconstruction alone, then K-Means."""

import copy
import math
from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from sklearn.cluster import KMeans
from torch import Tensor, nn
from torch.nn import functional

from gesturec.learn import clustering, training
from gesturec.learn.descent import Descent
from gesturec.learn.lesson import Examples, Lesson
from gesturec.learn.modules import Encoder, weighted_layers
from gesturec.learn.packaging import packaged, quantized, spread
from gesturec.learn.surgery import pruned
from gesturec.learn.training import KeepGoing, Trained
from gesturec.model import Conv, Dense, Model, Network
from gesturec_nas.space import Config

TRIAL_SECONDS = 10
FINISH_SECONDS = 60
_EPOCHS = 50
_LEAST_EPOCHS = 4
_RUNGS = (0.3, 0.6)  # shares of the epochs; pruning follows the first
_DECODER_COST = 2.5  # of a step, relative to the encoder's alone
_RESAMPLINGS = 6


def train(
    lesson: Lesson,
    config: Config,
    rng: Generator,
    parent: Model | None,
    keep_going: KeepGoing,
    effort: float,
    device: str,
    seconds: float,
) -> Trained:
    """Up to 50 epochs, keeping the one of least validation loss.

    Where the gestures are too many for `seconds`, each epoch takes a random part of them.
    """
    gestures = lesson.gestures.for_training()
    inputs = training.scaled_inputs(lesson, gestures.inputs, device)
    validation = training.scaled_inputs(lesson, lesson.gestures.for_scoring().inputs, device)
    narrow = training.untrained(lesson, config)
    encoder = Encoder(training.first_weights(lesson, config, parent, rng)).to(device)
    decoder = _decoder(narrow).to(device)
    batch, decay = int(config["batch_size"]), float(config["weight_decay"])
    epochs = max(_LEAST_EPOCHS, round(_EPOCHS * min(effort, 1)))
    affordable = seconds / _EPOCHS / (_DECODER_COST * training.step_seconds(narrow, batch))
    rungs = [round(share * epochs) for share in _RUNGS]

    def loss(scaled: Tensor) -> Tensor:
        rebuilt = decoder(encoder(scaled))
        return functional.binary_cross_entropy_with_logits(rebuilt, training.levels(lesson, scaled))

    def run_epoch(descent: Descent) -> float:
        batches = list(torch.randperm(len(inputs)).split(batch))[: math.ceil(affordable)]
        rates = [float(config["learning_rate"])] * len(batches)
        descent.run(lambda: loss(inputs[batches.pop()]), rates)
        with torch.no_grad():
            return float(loss(validation))

    descent, best = Descent(encoder, decoder, weight_decay=decay), None
    for epoch in range(1, epochs + 1):
        validation_loss = run_epoch(descent)
        if epoch > rungs[0] and (best is None or validation_loss < best[0]):
            best = validation_loss, encoder.network(), copy.deepcopy(decoder)
        if epoch == rungs[0] and config["pruning"]:
            encoder = Encoder(pruned(encoder.network(), narrow)).to(device)
            descent = Descent(encoder, decoder, weight_decay=decay)
        if epoch in rungs and not keep_going(rungs.index(epoch), validation_loss):
            break
    _, network, decoder = best or (0, encoder.network(), decoder)

    original = training.with_gain(network, 1 / lesson.inputs.magnitude)
    model = packaged(lesson, original, quantized(lesson, original), gestures)
    error = training.pixel_error(lesson, model.network, decoder, device)
    return Trained(model, error, error, _stability(lesson, model, gestures, rng))


def _decoder(encoder: Network) -> nn.Module:
    """The encoder's mirror: dense layers, then deconvolutions, then upsampling to the input."""
    layers = weighted_layers(encoder)
    dense = [n for n, layer in layers.items() if isinstance(layer, Dense)]
    sizes = [encoder.output_size, *(math.prod(encoder.shapes[n]) for n in reversed(dense))]
    steps: list[nn.Module] = []
    for source, target in pairwise(sizes):
        steps += [nn.Linear(source, target), nn.ReLU()]
    if dense[0] == 0:
        return nn.Sequential(*steps[:-1])

    rows, columns, channels = encoder.shapes[dense[0]]
    steps.append(nn.Unflatten(1, (channels, rows, columns)))
    for number, layer in reversed(layers.items()):
        if isinstance(layer, Conv):
            before, after = encoder.shapes[number : number + 2]
            top, _, left, _ = layer.padding
            steps += [
                nn.Upsample(after[:2]),
                nn.ConvTranspose2d(after[2], before[2], layer.window, layer.stride, (top, left)),
                nn.ReLU(),
            ]
    return nn.Sequential(*steps[:-1], nn.Upsample(encoder.input_shape[:2]), _Flatten())


class _Flatten(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1).flatten(1)


def _stability(
    lesson: Lesson, model: Model, gestures: Examples, rng: Generator
) -> tuple[float, ...]:
    """How well K-Means finds each cluster again when the gestures are weighted at random."""
    vectors = model.network.run(lesson.inputs.integers(spread(gestures, 2048).inputs))
    others = [
        KMeans(lesson.clusters, n_init=3, random_state=seed).fit_predict(
            vectors.astype(np.float32), sample_weight=rng.exponential(size=len(vectors))
        )
        for seed in range(_RESAMPLINGS)
    ]
    return clustering.stability(model.classes().classify(vectors), others, lesson.clusters)
