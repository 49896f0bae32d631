"""A small conditional search problem with a known shape."""

import math

from gesturec_nas import Choice, Problem, Range, Space

SPACE = Space(
    [
        Choice("family", ("conv", "dense", "linear")),
        Choice("depth", (1, 2, 3), when=("family", ["conv"])),
        Range("first", 2, 32, when=("family", ["conv", "dense"])),
        Range("second", 2, 32, when=("depth", [2, 3])),
        Choice("pool", (False, True), when=("depth", [3])),
        Range("rate", 1e-4, 1e-1, log=True),
    ]
)


def cost(config):
    size = 10 + config.get("first", 0) * (10 + config.get("second", 0))
    speedup = 3 if config["family"] == "dense" or config.get("pool") else 1
    return {"size": size, "latency": size / speedup}


def error(task):
    config = task.config
    capacity = cost(config)["size"] * (4 if config["family"] == "conv" else 1)
    return (1 + (math.log10(config["rate"]) + 2) ** 2) / math.sqrt(capacity)


def problem(**limits):
    return Problem(SPACE, cost, ("size", "latency"), limits)
