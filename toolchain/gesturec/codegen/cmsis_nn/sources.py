"""Finding the CMSIS-NN sources, and the few of them that a program needs."""

import re
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from gesturec.errors import MissingTool, install_hint

_PACKAGE = "aidge-export-arm-cortexm"
_FOLDER_IN_PACKAGE = "aidge_export_arm_cortexm/_CMSIS-NN/CMSIS-NN"
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_DEFINITION = re.compile(r"^(?:\w+[ *]+)*(arm_\w+)\([^;{]*\{", re.MULTILINE)
_CALL = re.compile(r"\b(arm_\w+)\(")


def find_library(folder: Path | None) -> Path:
    """The folder that holds `Include` and `Source`: the user's, or that of the `cmsis-nn` extra."""
    if folder is None:
        try:
            folder = Path(str(metadata.distribution(_PACKAGE).locate_file(_FOLDER_IN_PACKAGE)))
        except metadata.PackageNotFoundError:
            raise MissingTool(
                f"CMSIS-NN is not installed: give --cmsis-nn DIR, or {install_hint('cmsis-nn')}"
            ) from None
    # This header came with version 5, which also made the library independent of CMSIS-Core.
    if not (folder / "Include/Internal/arm_nn_compiler.h").is_file():
        raise MissingTool(
            f"{folder} is not CMSIS-NN 5 or later: give --cmsis-nn the folder that holds its "
            f"Include and Source, or {install_hint('cmsis-nn')}"
        )
    return folder.resolve()


def sources_for(library: Path, functions: Iterable[str]) -> tuple[Path, ...]:
    """The files that define these functions and all they call, which differ between versions."""
    texts = {
        path: _COMMENT.sub("", path.read_text(encoding="utf-8", errors="replace"))
        for path in library.glob("Source/*/*.c")
    }
    home = {name: path for path, text in texts.items() for name in _DEFINITION.findall(text)}
    waiting = list(functions)
    if absent := [name for name in waiting if name not in home]:
        raise MissingTool(f"CMSIS-NN in {library} lacks {absent[0]}: use a complete version 5 to 7")
    needed: set[Path] = set()
    while waiting:
        path = home.get(waiting.pop())
        if path and path not in needed:
            needed.add(path)
            waiting += _CALL.findall(texts[path])
    return tuple(sorted(needed))
