"""A Gaussian process on log error: the only objective that needs a model."""

from collections.abc import Sequence
from typing import Literal

import torch
from botorch.models import SingleTaskGP
from botorch.optim.fit import fit_gpytorch_mll_scipy
from gpytorch.constraints import Interval
from gpytorch.kernels import ScaleKernel
from gpytorch.mlls import ExactMarginalLogLikelihood
from gpytorch.priors import LogNormalPrior

from gesturec_nas.kernel import ArcKernel, encode
from gesturec_nas.problem import Problem
from gesturec_nas.space import Config

KernelName = Literal["arc", "matern"]

_FIT_ITERATIONS = 30


def log_costs(problem: Problem, configs: Sequence[Config]) -> torch.Tensor:
    rows = [[problem.costs(config)[name] for name in problem.objectives] for config in configs]
    return torch.tensor(rows, dtype=torch.double).clamp_min(1e-12).log()


def predict_log_error(
    problem: Problem,
    tried: Sequence[Config],
    log_errors: torch.Tensor,
    untried: Sequence[Config],
    kernel: KernelName = "arc",
) -> tuple[torch.Tensor, torch.Tensor]:
    """Mean and standard deviation for each untried config."""
    configs = [*tried, *untried]
    positions, active = encode(problem.space, configs)
    # Cost says much about error, and is the one input that all families share.
    costs = log_costs(problem, configs)
    costs -= costs.amin(dim=0)
    costs /= costs.amax(dim=0).clamp_min(1e-9)
    inputs, covariance = torch.cat([positions, costs], dim=1), None
    if kernel == "arc":
        covariance = ScaleKernel(
            ArcKernel(inputs.shape[1]),
            outputscale_prior=LogNormalPrior(1.0, 1.0),
            outputscale_constraint=Interval(0.05, 50.0, transform=None, initial_value=1.0),
        )
        inputs = torch.cat([inputs, active, torch.ones_like(costs)], dim=1)

    model = SingleTaskGP(inputs[: len(tried)], log_errors[:, None], covar_module=covariance)
    likelihood = ExactMarginalLogLikelihood(model.likelihood, model)
    fit_gpytorch_mll_scipy(likelihood, options={"maxiter": _FIT_ITERATIONS})
    with torch.no_grad():
        posterior = model.posterior(inputs[len(tried) :])
        return posterior.mean[:, 0], posterior.variance[:, 0].clamp_min(1e-12).sqrt()
