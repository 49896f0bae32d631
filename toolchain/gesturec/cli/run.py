from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from typer import Option

from gesturec.cli import options
from gesturec.cli.deployment_options import deployment_options
from gesturec.cli.printing import print_facts, print_json
from gesturec.deployment import DeploymentOptions
from gesturec.errors import CheckFailed, InputError

if TYPE_CHECKING:
    from gesturec.pipeline.results import RunResult


@deployment_options()
def command(
    data: options.Data,
    output: options.RunOutput,
    test: Annotated[
        Path | None,
        Option(metavar="DATA", help="Other gestures to verify and score on; never trained on."),
    ] = None,
    clusters: Annotated[str, Option(metavar="N|auto", help="How many gestures to find.")] = "9",
    recipe: options.Recipe = "best",
    trials: options.Trials = None,
    seed: options.Seed = 0,
    quantization: options.Quantization = "power-of-two",
    foil: options.Foil = "9x13",
    space: Annotated[
        Path | None, Option(metavar="TOML", help="Narrow the search, or fix the network.")
    ] = None,
    effort: Annotated[float, Option(help="Scales the length of every training.")] = 1.0,
    workers: Annotated[
        int | None, Option(metavar="N", help="Trials at a time; one a core by default.")
    ] = None,
    device: Annotated[Literal["cpu", "cuda"], Option(help="Where to train.")] = "cpu",
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the trials on this Ray cluster.")
    ] = None,
    json: options.Json = False,
    **deployment: Unpack[DeploymentOptions],
) -> None:
    """Search, train, build, verify and report. Run again, it resumes."""
    from gesturec.commands.run import run

    result = run(
        data,
        output,
        test=test,
        clusters=_parse_clusters(clusters),
        recipe=recipe,
        trials=trials,
        seed=seed,
        quantization=quantization,
        foil=foil,
        space=space,
        effort=effort,
        workers=workers,
        device=device,
        ray=ray,
        **deployment,
    )
    print_run(result, json)


def _parse_clusters(text: str) -> int | Literal["auto"]:
    if text.lower() == "auto":
        return "auto"
    if not text.isdecimal():
        raise InputError(f"--clusters {text!r} is neither a number nor auto")
    return int(text)


def print_run(result: "RunResult", json: bool) -> None:
    if json:
        print_json(result)
    else:
        cost, scores = result.profile, result.v_measure or {}
        measures = ", ".join(f"{form} {value:.3f}" for form, value in scores.items())
        gestures = (
            f"{result.gestures:,} {'simulated ' * result.simulated}{result.scored_on} gestures"
        )
        print_facts(
            [
                ("Network", result.network),
                (
                    "Search",
                    f"trial {result.chosen_trial} of {result.trials}, {result.clusters} clusters",
                ),
                ("Scored on", f"{gestures}, {result.rejected_share:.1%} rejected"),
                ("V-measure", measures or "needs labels; the report shows each cluster"),
                ("Verified", f"{result.mismatches} mismatches on the {result.device}"),
                ("Cycles", f"{cost.cycles:,} worst case, {cost.cycles_mean:,.0f} mean (modelled)"),
                ("Latency", f"{cost.latency_ms:.3g} ms worst case with flash wait states"),
                ("Flash", f"{cost.flash_bytes:,} bytes (weights {cost.weight_bytes:,})"),
                ("RAM", f"{cost.ram_bytes:,} bytes with stack"),
                ("Report", result.report),
            ]
        )
    if result.mismatches:
        raise CheckFailed(
            f"the board differs from the simulator: see `gesturec verify {result.model}`"
        )
