"""Limits, the memory plan, and the estimate against compiled code."""

import re
from dataclasses import replace
from itertools import pairwise

import pytest

from gesturec import CheckFailed
from gesturec.codegen import estimate, generate_c
from gesturec.deployment import Deployment
from gesturec.limits import Limits
from gesturec.model import ArrayFrontEnd, AveragePool, Model, Reshape
from gesturec.target.bare import BareProgram
from gesturec.target.compilers import GCC
from gesturec.target.profiling import measure
from support.forcing import check_on_core, check_on_host
from support.networks import Builder, gesture_model, random_model
from support.programs import need

SAME = (1, 1, 1, 1)


def as_model(builder):
    return Model(ArrayFrontEnd(builder.network.input_shape), builder.network)


def wide_model():
    builder = Builder((13, 13, 1), binary=True).conv(8, padding=SAME, activation="relu")
    return as_model(builder.conv(16, padding=SAME, stride=(2, 2), activation="relu").dense(12))


def stacked_model():
    """Two bands of two kernel rows, which tempt gcc to copy the stacking four times."""
    return as_model(Builder((6, 31, 2)).conv(11, (2, 1), stride=(1, 3)))


def dense_model():
    builder = Builder((13, 9, 1), binary=True).dense(40, activation="relu").dense(9)
    return replace(as_model(builder), classifier=builder.classifier(9))


@pytest.mark.parametrize(
    ("option", "figure"), [("max_ram", "ram_bytes"), ("max_flash", "flash_bytes")]
)
def test_a_tighter_limit_is_kept_and_never_faster(option, figure):
    model = wide_model()
    costs = [estimate(model, Deployment.of())]
    while True:
        limit = getattr(costs[-1], figure) - 1
        cost = estimate(model, Deployment.of(**{option: limit}))
        if getattr(cost, figure) > limit:
            break
        costs.append(cost)
    assert len(costs) >= 3
    assert all(a.cycles_with_flash <= b.cycles_with_flash for a, b in pairwise(costs))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("option", ["max_ram", "max_flash"])
def test_a_refusal_names_the_least_limit_that_works(option, seed):
    model = random_model(seed)
    with pytest.raises(CheckFailed, match="--" + option.replace("_", "-")) as refusal:
        generate_c(model, Deployment.of(**{option: 1}))
    least = int(re.search(r"at least ([\d,]+) bytes", str(refusal.value))[1].replace(",", ""))
    generate_c(model, Deployment.of(**{option: least}))
    with pytest.raises(CheckFailed):
        generate_c(model, Deployment.of(**{option: least - 1}))


def test_latency_weights_and_the_board_refuse_by_name():
    with pytest.raises(CheckFailed, match=r"--max-weights.*--max-latency"):
        generate_c(gesture_model(), Deployment.of(max_latency="10us", max_weights="1kB"))
    with pytest.raises(CheckFailed, match=r"S32K142 has 16,384 bytes.*--board"):
        generate_c(as_model(Builder((40, 40, 1)).conv(16).dense(2)), Deployment.of())


def test_stored_limits_guide_but_do_not_refuse():
    model = wide_model()
    free = estimate(model, Deployment.of())
    assert free.ram_bytes > 2690
    assert (
        estimate(replace(model, limits=Limits(ram_bytes=2690)), Deployment.of()).ram_bytes <= 2690
    )
    hopeless = replace(model, limits=Limits(ram_bytes=100, latency_ms=0.001))
    assert generate_c(hopeless, Deployment.of()).estimate == free


def test_rows_in_place_fit_a_network_whose_tensors_side_by_side_do_not():
    need(GCC)
    builder = Builder((25, 5, 4), linear=True).conv(32, (1, 1), activation="relu")
    builder.depthwise(padding=SAME, activation="relu").conv(32, (1, 1), activation="relu")
    model = as_model(builder.add(AveragePool(size=(25, 5))))
    deployment = Deployment.of(max_ram=6000)  # each tensor has 4,000 bytes
    program = generate_c(model, deployment)
    assert all("by rows" in step.method for step in program.steps[1:3])
    check_on_core(model, program, deployment)


@pytest.mark.parametrize("layers", ["r", "rr", "cr", "crr", "rcrc"])
def test_reshapes_at_any_place(layers):
    builder = Builder((4, 4, 4))
    for kind in layers:
        builder.conv(4, (1, 1)) if kind == "c" else builder.add(Reshape(shape=(2, 8, 4)))
    check_on_host(as_model(builder), generate_c(as_model(builder), Deployment.of()))


@pytest.mark.parametrize("cc", ["gcc", "zig"])
@pytest.mark.parametrize(
    ("build", "options"),
    [
        *((build, {}) for build in (gesture_model, dense_model, wide_model, stacked_model)),
        (wide_model, {"max_ram": "2.69kB"}),
        *((build, {"board": "s32k118"}) for build in (dense_model, wide_model)),
    ],
)
def test_the_estimate_is_within_a_tenth_and_ram_is_never_more(build, options, cc):
    if cc == "gcc":
        need(GCC)
    model, deployment = build(), Deployment.of(cc=cc, **options)
    cost = estimate(model, deployment)
    measured = measure(model, BareProgram(model, generate_c(model, deployment), deployment))
    for figure in ("cycles", "cycles_with_flash", "flash_bytes", "ram_bytes"):
        assert getattr(cost, figure) == pytest.approx(getattr(measured, figure), rel=0.1), figure
    assert measured.ram_bytes <= cost.ram_bytes


@pytest.mark.parametrize("seed", [3, 6, 9])
def test_ram_is_never_more_with_few_registers_and_clang(seed):
    """These have an inlinable classifier, a normalization, and a dense layer with multipliers."""
    model, deployment = random_model(seed), Deployment.of(cc="zig", board="s32k118")
    measured = measure(model, BareProgram(model, generate_c(model, deployment), deployment))
    assert measured.ram_bytes <= estimate(model, deployment).ram_bytes
