"""Expected hypervolume improvement in closed form, for points with one uncertain objective."""

import torch
from botorch.utils.multi_objective.box_decompositions import FastNondominatedPartitioning


def expected_improvement(
    known: torch.Tensor,
    reference: torch.Tensor,
    mean: torch.Tensor,
    deviation: torch.Tensor,
    costs: torch.Tensor,
) -> torch.Tensor:
    """What each candidate should add to the volume between the `known` points and `reference`.

    Everything is minimised. Column 0 of `known` is the uncertain objective, which for a candidate
    is normal with `mean` and `deviation`; the other columns are its `costs`.
    """
    # The region still to be won is a set of boxes, and a candidate's share of a box is a product.
    upper, lower = -FastNondominatedPartitioning(-reference, -known).get_hypercell_bounds()
    widths = upper[:, 1:] - torch.maximum(lower[:, 1:], costs[:, None])

    def expected_gain(bound: torch.Tensor) -> torch.Tensor:
        z = ((bound - mean[:, None]) / deviation[:, None]).clamp_min(-30)
        density = torch.exp(-z * z / 2) / (2 * torch.pi) ** 0.5
        return deviation[:, None] * (z * torch.special.ndtr(z) + density)

    heights = expected_gain(upper[:, 0]) - expected_gain(lower[:, 0])
    return (widths.clamp_min(0).prod(dim=-1) * heights).sum(dim=-1)
