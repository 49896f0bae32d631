from pathlib import Path
from typing import Unpack

from gesturec.cli import options
from gesturec.cli.deployment_options import LIMITS, deployment_options
from gesturec.cli.run import print_run
from gesturec.deployment import DeploymentOptions


@deployment_options(without=LIMITS)
def command(
    output: options.RunOutput = Path("runs/demo"),
    trials: options.Trials = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    **deployment: Unpack[DeploymentOptions],
) -> None:
    """Do the whole job on a simulated foil recording."""
    from gesturec.commands.demo import demo

    result = demo(output, trials=trials, seed=seed, **deployment)
    print_run(result, json)
