from pathlib import Path

from gesturec.board import DEFAULT_BOARD
from gesturec.cli import options
from gesturec.cli.run import print_run


def command(
    output: options.RunOutput = Path("runs/demo"),
    trials: options.Trials = None,
    seed: options.Seed = 0,
    board: options.Board = DEFAULT_BOARD,
    backend: options.Backend = "fused",
    cc: options.Compiler = None,
    cmsis_nn: options.CmsisNn = None,
    json: options.Json = False,
) -> None:
    """Do the whole job on a simulated foil recording."""
    from gesturec.commands.demo import demo

    result = demo(
        output, trials=trials, seed=seed, board=board, backend=backend, cc=cc, cmsis_nn=cmsis_nn
    )
    print_run(result, json)
