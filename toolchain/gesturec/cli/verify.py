"""`gesturec verify`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Option

from gesturec.cli import options
from gesturec.cli.deployment_options import deployment_options
from gesturec.cli.printing import print_facts, print_json
from gesturec.deployment import DeploymentOptions
from gesturec.errors import CheckFailed

if TYPE_CHECKING:
    from gesturec.commands.verify import Verification


@deployment_options()
def command(
    model: options.ModelPath,
    data: options.OptionalData = None,
    port: options.Port = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML here.")] = None,
    raw: Annotated[
        int,
        Option(
            metavar="N", min=0, help="Gestures that also go in as raw scans or sound; 0 for no raw."
        ),
    ] = 1,
    save: Annotated[Path, Option(metavar="DIR", help="Folder for inputs that mismatch.")] = Path(),
    json: options.Json = False,
    **deployment: Unpack[DeploymentOptions],
) -> None:
    """Check a board, or the emulated one, against the simulator."""
    from gesturec.commands.verify import verify

    result = verify(model, data, port=port, junit=junit, raw=raw, save=save, **deployment)
    if json:
        print_json(result)
    else:
        print_facts(_facts(result, data is not None))
    for check in result.checks:
        if first := check.first_mismatch:
            raise CheckFailed(
                f"the board differs from the simulator. The first mismatch ({check.name}, number "
                f"{first.index}) is in {first.description}. Its input is saved as {first.saved}"
            )


def _facts(result: "Verification", had_data: bool) -> Iterator[tuple[str, object]]:
    def timed(cycles: int) -> str:
        kind = "modelled cycles" if result.emulated else "cycles"
        return f"{cycles:,} {kind} at worst, {1000 * cycles / result.clock_hz:.3g} ms"

    yield "Device", f"{result.device} at {result.clock_hz / 1e6:g} MHz"
    if had_data:
        yield "Gestures", f"{result.checked:,}"
    yield "Edge cases", f"{result.edge_cases:,}"
    if result.raw_scans:
        yield "Raw scans or samples", f"{result.raw_scans:,}"
    yield "Mismatches", f"{result.mismatches:,}"
    yield "Inference", timed(result.cycles)
    if result.answer_cycles is not None:
        yield "End of gesture to answer", timed(result.answer_cycles)
    if result.front_end_load is not None:
        yield "Front end", f"{result.front_end_load:.2%} of the core"
    yield "Stack", f"{result.stack_bytes:,} bytes at most"
    yield "Line", f"{result.retries:,} retries, {result.resets:,} resets"
