import re
from pathlib import Path
from typing import Annotated

from typer import Argument

from gesturec.cli.options import Json, ModelPath, OutputFile
from gesturec.cli.printing import print_facts, print_json
from gesturec.errors import InputError
from gesturec.progress import note


def command(
    model: ModelPath,
    names: Annotated[
        list[str],
        Argument(
            metavar="DATA | 0=NAME ...", help="Labelled examples, or names by cluster number."
        ),
    ],
    output: OutputFile,
    json: Json = False,
) -> None:
    """Name the clusters, from a few labelled examples or by hand."""
    from gesturec.commands.label import label

    result = label(model, _parse(names), output)
    if result.unused_labels:
        note(f"no cluster stands for {', '.join(result.unused_labels)}: try more --clusters")
    if json:
        print_json(result)
        return
    clusters = [(f"Cluster {number}", name) for number, name in enumerate(result.clusters)]
    print_facts([*clusters, ("Model", result.model)])


def _parse(words: list[str]) -> Path | dict[int, str]:
    names: dict[int, str] = {}
    for word in words:
        pair = re.fullmatch(r"([0-9]{1,9})=(.*)", word, re.DOTALL)
        if pair is None and len(words) == 1:
            return Path(word)
        if pair is None:
            raise InputError(f"{word!r} is not NUMBER=NAME: give such pairs, or one DATA path")
        if int(pair[1]) in names:
            raise InputError(f"cluster {pair[1]} is named twice: keep one of its names")
        names[int(pair[1])] = pair[2]
    return names
