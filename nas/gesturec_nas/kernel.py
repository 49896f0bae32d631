"""The arc kernel of Swersky et al. (2014), and the encoding of configs that it reads."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from gpytorch.constraints import Interval
from gpytorch.kernels import Kernel, MaternKernel
from gpytorch.priors import NormalPrior

from gesturec_nas.space import Choice, Config, Space


def encode(space: Space, configs: Sequence[Config]) -> tuple[torch.Tensor, torch.Tensor]:
    """Each config's positions in 0 to 1, and which of them are active.

    A parameter is active only if all its ancestors are, whatever values the config carries. An
    unordered choice of three or more takes one column a value.
    """
    positions: list[list[float]] = []
    active: list[list[bool]] = []
    living: dict[str, list[bool]] = {}
    for name, parameter in space.parameters.items():
        alive = [True] * len(configs)
        if parameter.when:
            parent, values = parameter.when
            alive = [
                on and c[parent] in values for on, c in zip(living[parent], configs, strict=True)
            ]
        living[name] = alive
        if isinstance(parameter, Choice) and not parameter.ordered and len(parameter.values) > 2:
            columns = [[float(c.get(name) == value) for c in configs] for value in parameter.values]
        else:
            columns = [[parameter.position(c[name]) if name in c else 0.5 for c in configs]]
        positions += columns
        active += [alive] * len(columns)
    return torch.tensor(positions, dtype=torch.double).T, torch.tensor(active).T.double()


class ArcKernel(Kernel):
    """A Matérn kernel on a cylindrical embedding; inputs are positions, then their active flags.

    An active position x lies on an arc, at `radius * (sin, cos)(pi * angle * x)`, and an inactive
    one at its centre. With `angle` at most 1, the arc never wraps round.
    """

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.matern = MaternKernel(nu=2.5)
        self.matern.lengthscale = 1.0
        self.matern.raw_lengthscale.requires_grad_(False)
        # Radii shrink with the dimension count, so that two random configs stay correlated.
        typical = math.log(0.5 / math.sqrt(dimensions))
        self.log_radius = torch.nn.Parameter(torch.full((dimensions,), typical))
        self.angle = torch.nn.Parameter(torch.tensor([0.75]))
        self.register_prior("radius_prior", NormalPrior(typical, 1.0), "log_radius")
        # Without a transform, BoTorch hands these to its optimiser as plain bounds.
        self.register_constraint("log_radius", Interval(-7.0, 2.0, transform=None))
        self.register_constraint("angle", Interval(0.5, 1.0, transform=None))

    def embed(self, inputs: torch.Tensor) -> torch.Tensor:
        positions, active = inputs.chunk(2, dim=-1)
        turn = math.pi * self.angle * positions
        radius = active * self.log_radius.exp()
        return torch.cat([radius * turn.sin(), radius * turn.cos()], dim=-1)

    def forward(self, x1: torch.Tensor, x2: torch.Tensor, **options: Any) -> torch.Tensor:
        return self.matern.forward(self.embed(x1), self.embed(x2), **options)
