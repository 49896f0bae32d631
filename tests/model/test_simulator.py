"""The simulator against PyTorch in double precision, layer by layer."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from gesturec import InputError
from gesturec.model import (
    REJECTED,
    Classifier,
    Conv,
    Dense,
    MaxPool,
    Network,
    Quantization,
    Shift,
)
from support.networks import random_inputs, random_model


def real_result(layer, sources, output, tensors):
    """What the layer should give before rounding, in steps of its output."""
    centred = [
        torch.tensor(tensor, dtype=torch.double).permute(0, 3, 1, 2) - source.zero_point
        for tensor, source in zip(tensors, sources, strict=True)
    ]
    x = centred[0]
    edges = (*layer.padding[2:], *layer.padding[:2]) if hasattr(layer, "padding") else None
    if hasattr(layer, "weights"):
        weights, bias = torch.tensor(layer.weights).double(), torch.tensor(layer.bias).double()
        if layer.kind == "dense":
            sums = functional.linear(x.permute(0, 2, 3, 1).flatten(1), weights, bias)[
                ..., None, None
            ]
        else:
            conv = layer.kind == "conv"
            weights = weights.permute(0, 3, 1, 2) if conv else weights[:, None]
            padded, groups = functional.pad(x, edges), 1 if conv else x.shape[1]
            sums = functional.conv2d(padded, weights, bias, layer.stride, groups=groups)
        rescale = layer.rescale
        if isinstance(rescale, Shift):
            return sums / 2.0**rescale.bits
        return (
            sums
            * torch.tensor(rescale.mantissas * 2.0 ** (rescale.exponents - 31.0))[:, None, None]
        )
    match layer.kind:
        case "max_pool":
            return functional.max_pool2d(
                functional.pad(x, edges, value=-999), layer.size, layer.stride
            )
        case "average_pool":
            sums, counts = (
                functional.avg_pool2d(functional.pad(part, edges), layer.size, layer.stride)
                for part in (x, torch.ones_like(x))
            )
            return sums / counts
        case "add":
            return (x * sources[0].scale + centred[1] * sources[1].scale) / output.scale
        case "normalize":
            return functional.normalize(x.flatten(1)).view(x.shape) * 127
        case "reshape":
            return x.permute(0, 2, 3, 1).reshape(-1, *layer.shape).permute(0, 3, 1, 2)
    return torch.einsum("nchw->n" + "".join("hwc"[layer.axes[n]] for n in (2, 0, 1)), x)


@pytest.mark.parametrize("first_seed", range(0, 200, 50))
def test_every_layer_is_a_rounding_of_its_real_result(first_seed):
    for seed in range(first_seed, first_seed + 50):
        network = random_model(seed).network
        tensors = network.trace(random_inputs(network, 6, seed))
        for index, layer in enumerate(network.layers):
            sources = [network.quantizations[n] for n in layer.inputs]
            output = network.quantizations[index + 1]
            real = real_result(layer, sources, output, [tensors[n] for n in layer.inputs])
            low = -np.inf if layer.activation == "none" else 0
            high = 6 / output.scale if layer.activation == "relu6" else np.inf
            real = (real.clamp(low, high) + output.zero_point).clamp(-128, 127).permute(0, 2, 3, 1)
            twice = getattr(getattr(layer, "rescale", None), "rounding", "") == "twice"
            slack = 0.76 if twice or layer.kind == "normalize" else 0.501
            assert np.abs(real.numpy() - tensors[index + 1]).max() <= slack, (seed, layer.kind)


def dense(weights, bias=0, bits=0):
    weights = np.array(weights, np.int8)
    biases = np.full(len(weights), bias, np.int32)
    return Dense(weights=weights, bias=biases, rescale=Shift(bits), output=Quantization())


def test_sums_too_large_for_float32_stay_exact():
    inputs = np.random.default_rng(0).integers(100, 128, (1, 4001), np.int8)
    layer = dense([[127] * 4001], bias=5 - 127 * int(inputs.sum()))
    assert Network((1, 1, 4001), [layer], Quantization()).run(inputs).tolist() == [[5]]


@pytest.mark.parametrize(
    ("layer", "problem"),
    [
        (dense([[127] * 4], bias=2**31 - 9), "overflow"),
        (dense([[127] * 4], bias=2**23, bits=-8), "overflow"),
        (dense([[1] * 5]), "do not fit"),
        (MaxPool(size=(3, 3)), "does not fit"),
        (MaxPool(size=(1, 1), inputs=(1,)), "cannot read"),
        (Conv(weights=np.ones((1, 1, 1, 1)), bias=np.ones(1)), "int8"),
    ],
)
def test_a_layer_that_cannot_run_is_refused_by_position(layer, problem):
    with pytest.raises(InputError, match=f"layer 0 .*{problem}"):
        Network((2, 2, 1), [layer], Quantization())


def test_a_binary_network_refuses_other_values_and_takes_an_empty_batch():
    network = Network((1, 1, 2), [dense([[1, 1]])], Quantization(), binary_input=True)
    assert network.run(np.zeros((0, 2), np.int8)).shape == (0, 1)
    with pytest.raises(InputError, match="0 or 1"):
        network.run(np.array([[0, 2]], np.int8))


def test_metrics_ties_and_rejection():
    prototypes = np.array([[3, 3], [5, 0], [5, 0], [-128, 127]], np.int8)
    vectors = np.array([[0, 0], [5, 0], [-128, 100]], np.int8)

    def classes(reject=True, **options):
        return Classifier(tuple("abcd"), prototypes, **options).classify(vectors, reject).tolist()

    assert classes() == [0, 1, 3]
    assert classes(metric="l1") == [1, 1, 3]
    limits = np.array([18, 0, 0, 27 * 27 - 1], np.int32)
    assert classes(max_distances=limits) == [0, 1, REJECTED]
    assert classes(min_peak=5) == [REJECTED, 1, 3]
    assert classes(reject=False, min_peak=999, max_distances=limits) == [0, 1, 3]
