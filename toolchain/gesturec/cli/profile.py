"""`gesturec profile`."""

from typing import Unpack

from gesturec.cli import options
from gesturec.cli.deployment_options import deployment_options
from gesturec.cli.printing import print_facts, print_json, print_table
from gesturec.deployment import DeploymentOptions


@deployment_options()
def command(
    model: options.ModelPath,
    data: options.OptionalData = None,
    json: options.Json = False,
    **deployment: Unpack[DeploymentOptions],
) -> None:
    """Count the cycles, flash and RAM of the compiled model, layer by layer."""
    from gesturec.commands.profile import profile

    cost = profile(model, data, **deployment)
    if json:
        print_json(cost)
        return
    rows = [["layer", "method", "output", "MACs", "weight bytes", "cycles", "with flash"]]
    for layer in cost.layers:
        figures = layer.macs, layer.weight_bytes, layer.cycles, layer.cycles_with_flash
        shape = "x".join(map(str, layer.shape))
        rows.append([layer.name, layer.method, shape, *(f"{n:,}" for n in figures)])
    totals = cost.macs, cost.weight_bytes, cost.cycles, cost.cycles_with_flash
    print_table([*rows, ("worst case", "", "", *(f"{n:,}" for n in totals))], text_columns=3)
    facts = [("Latency", f"{cost.latency_ms:.3g} ms in the worst case, with flash waits")]
    if cost.cycles_mean is not None:
        mean = f"{cost.cycles_mean:,.0f}, or {cost.cycles_mean_with_flash:,.0f} with flash waits"
        facts.append(("Mean cycles", f"{mean}, over {cost.gestures:,} of the gestures"))
    facts += [
        ("Flash", f"{cost.flash_bytes:,} bytes"),
        ("RAM", f"{cost.ram_bytes:,} bytes, of which {cost.stack_bytes:,} are stack"),
        ("Build", f"{cost.backend} with {cost.compiler} for {cost.board}; cycles are modelled"),
    ]
    print()
    print_facts(facts)
