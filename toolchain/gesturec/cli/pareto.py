from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gesturec.cli import options
from gesturec.cli.printing import print_facts, print_json, print_table
from gesturec.limits import show


def command(
    run: Annotated[Path, Argument(metavar="RUN", help="A run folder.")],
    pick: Annotated[
        int | None, Option(metavar="TRIAL", help="Train this trial to the end and write it to -o.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL", help="Model file to write.")
    ] = None,
    cc: options.Compiler = None,
    cmsis_nn: options.CmsisNn = None,
    json: options.Json = False,
) -> None:
    """List a run's best trade-offs, or deploy one of them."""
    from gesturec.commands.pareto import pareto

    front = pareto(run, output, pick=pick, cc=cc, cmsis_nn=cmsis_nn)
    if json:
        print_json(front)
    elif front.profile:
        figures = {"Flash": "flash_bytes", "RAM": "ram_bytes", "Latency": "latency_ms"}
        measured = [(title, show(n, getattr(front.profile, n))) for title, n in figures.items()]
        print_facts([("Model", front.model), *measured])
    else:
        rows = [["Trial", "Network", "Error", "Weights", "Flash", "RAM", "ms"]]
        for point in front.points:
            sizes = (
                f"{size:,}" for size in (point.weight_bytes, point.flash_bytes, point.ram_bytes)
            )
            error, latency = f"{point.error:.4f}", f"{point.latency_ms:.3f}"
            rows.append([str(point.trial), point.network, error, *sizes, latency])
        print_table(rows, text_columns=2)
