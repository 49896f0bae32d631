"""The gradient descent that every network here is trained by."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from gesturec.errors import CheckFailed

Advance = Callable[[int], None]

_WARM_UP_STEPS = 20


def unwatched(steps: int) -> None:
    """Stands in for a progress bar."""


@contextmanager
def reproducible(seed: int) -> Iterator[np.random.Generator]:
    """Seed torch and keep to one thread, whose sums do not depend on the number of cores."""
    threads = torch.get_num_threads()
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng(devices=[]), threadpool_limits(1):
        torch.set_num_threads(1)
        torch.manual_seed(int(rng.integers(2**63)))
        try:
            yield rng
        finally:
            torch.set_num_threads(threads)


def falling(first: float, steps: int, last: float = 0) -> np.ndarray:
    """Learning rates on a straight line, after a short rise that lets Adam gather statistics."""
    rise = np.arange(1, steps + 1) / min(_WARM_UP_STEPS, steps / 4 + 1)
    return np.linspace(first, last, steps, endpoint=False) * rise.clip(max=1)


class Descent:
    """AdamW on the parameters of some modules."""

    def __init__(self, *modules: nn.Module, weight_decay: float) -> None:
        self._modules = nn.ModuleList(modules)
        trained = [values for values in self._modules.parameters() if values.requires_grad]
        self._optimizer = torch.optim.AdamW(
            trained, betas=(0.9, 0.99), weight_decay=weight_decay, fused=True
        )

    def run(
        self, loss: Callable[[], Tensor], rates: Iterable[float], advance: Advance = unwatched
    ) -> None:
        """One step for each learning rate. Leaves the modules ready for inference."""
        self._modules.train()
        for rate in rates:
            self._optimizer.param_groups[0]["lr"] = float(rate)
            self._optimizer.zero_grad()
            loss().backward()
            self._optimizer.step()
            advance(1)
        self._modules.eval()
        if not all(values.isfinite().all() for values in self._modules.parameters()):
            raise CheckFailed("training diverged: lower learning_rate")
