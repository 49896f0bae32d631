"""Report content with made-up figures around a small real model."""

from dataclasses import replace

import numpy as np

from gesturec.limits import Limits
from gesturec.report import BoardCheck, LayerCost, ReportContent, Score, Trial


def report_content(model, inputs, **changes):
    random = np.random.default_rng(0)
    sizes = np.exp(random.uniform(7, 8.7, 24))
    costs = np.column_stack([sizes**-0.7 * 40, sizes, sizes / 4, sizes / 14000])
    costs *= np.exp(random.normal(0, 0.25, costs.shape) * (1, 0, 1, 1))
    trials = [
        Trial(
            number,
            cost[0],
            int(cost[1]),
            int(cost[2]),
            cost[3],
            on_front=not (costs < cost).all(axis=1).any(),
            chosen=number == costs[:, 0].argmin(),
            network="conv 12, pool, conv 16, pool, dense 28, dense 9",
        )
        for number, cost in enumerate(costs)
    ]
    content = ReportContent(
        title="digits.csv",
        model=model,
        inputs=inputs,
        scores={
            "float": Score(0.9412),
            "int8": Score(0.9398, 0.031),
            "board": Score(0.9398, 0.031),
        },
        scored_on="3,135 test gestures",
        check=BoardCheck("s32k142", emulated=True, checked=3135, mismatches=0),
        measured={
            "cycles": 31250,
            "cycles_with_flash": 36800,
            "latency_ms": 0.46,
            "flash_bytes": 9120,
            "weight_bytes": 6049,
            "ram_bytes": 1204,
        },
        layers=[
            LayerCost("conv 3x3x12, max pool", 9100, 12636, 156, "lookup table"),
            LayerCost("conv 3x3x16, max pool", 17400, 25920, 1792, "SIMD"),
            LayerCost("dense 28", 4200, 3584, 3696),
            LayerCost("nearest centroid", 550),
        ],
        limits=Limits(flash_bytes=240_000, weight_bytes=6130, ram_bytes=2690, latency_ms=0.55),
        formula={"weight_bytes": 5710, "ram_bytes": 1404, "latency_ms": 1.06},
        trials=trials,
        stability=np.linspace(1, 0.7, len(model.classifier.names)).tolist(),
        settings={"Recipe": "best", "Seed": "0"},
    )
    return replace(content, **changes)
