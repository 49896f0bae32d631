import math
from random import Random

import pytest
import torch
from botorch.utils.multi_objective.hypervolume import Hypervolume
from scipy.stats import norm

from gesturec_nas import Trial, pareto_front
from gesturec_nas.hypervolume import expected_improvement
from gesturec_nas.kernel import ArcKernel, encode
from support.toy_search import SPACE


def covariance(configs):
    positions, active = encode(SPACE, configs)
    kernel = ArcKernel(positions.shape[1]).double()
    kernel.log_radius.data += torch.linspace(-1, 2, positions.shape[1])
    return kernel(torch.cat([positions, active], dim=1)).to_dense().detach()


def test_an_inactive_parameter_cannot_change_the_arc_kernel():
    configs = [SPACE.sample(Random(seed)) for seed in range(30)]
    # These would be active, were it not for an ancestor.
    leftovers = {"depth": 3, "first": 31, "second": 5, "pool": True}
    littered = [leftovers | config for config in configs]
    assert littered != configs
    assert torch.equal(covariance(littered), covariance(configs))
    assert torch.linalg.eigvalsh(covariance(configs)).min() > -1e-9


def test_covariance_falls_steadily_along_an_active_parameter():
    row = covariance([{"family": "dense", "first": n, "rate": 0.01} for n in range(2, 33)])[0]
    assert (row.diff() < 0).all()


def test_an_inactive_parameter_is_equally_far_from_every_value():
    shallow = {"family": "conv", "depth": 1, "first": 8, "rate": 0.01}
    row = covariance([shallow] + [shallow | {"depth": 2, "second": n} for n in (2, 9, 32)])[0]
    assert row[1:].tolist() == pytest.approx([row[1].item()] * 3)
    assert row[1] < 1


def test_the_closed_form_equals_integration_over_measured_hypervolumes():
    generator = torch.Generator().manual_seed(0)
    known, candidates = torch.rand(2, 6, 4, generator=generator, dtype=torch.double)
    reference, deviation = torch.full((4,), 1.1, dtype=torch.double), 0.2
    measure = Hypervolume(-reference).compute
    draws = norm.ppf((torch.arange(200) + 0.5) / 200) * deviation

    closed = expected_improvement(
        known, reference, candidates[:, 0], torch.full((6,), deviation), candidates[:, 1:]
    )
    for candidate, gain in zip(candidates[:3], closed, strict=False):
        points = [candidate + torch.tensor([draw, 0, 0, 0]) for draw in draws]
        volumes = [measure(-torch.vstack([known, point])) for point in points]
        assert gain == pytest.approx(math.fsum(volumes) / 200 - measure(-known), rel=0.03, abs=1e-4)


def test_the_front_leaves_out_beaten_and_failed_trials():
    figures = [(0.3, 1), (0.1, 9), (0.2, 9), (None, 0), (0.2, 4), (0.3, 1)]
    trials = [Trial(n, {}, {"size": size}, error) for n, (error, size) in enumerate(figures)]
    assert [trial.number for trial in pareto_front(trials, ["size"])] == [1, 4, 0]
