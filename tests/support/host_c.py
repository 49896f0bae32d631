"""Compiling C for this machine: as a library to call, or as a program under the sanitizers.

`files` maps names to texts; every `.c` among them is compiled.
"""

import ctypes
import subprocess
import tempfile
from functools import cache
from importlib import resources
from pathlib import Path

import numpy as np

from gesturec.files import write_files
from gesturec.target.build_cache import cached
from support.programs import need

STRICT = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Werror")
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g")

_folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)


def firmware_files(*names):
    """Files of the firmware folder, as `files`."""
    folder = resources.files("gesturec.firmware")
    return {name: (folder / name).read_text(encoding="utf-8") for name in names}


def host_library(files, flags=STRICT):
    """A `ctypes.CDLL` with static data of its own. Pass it arrays through `pointer`."""
    return ctypes.CDLL(str(_build(files, ["-O1", "-shared", "-fPIC", *flags])))


def pointer(array):
    assert array.flags.c_contiguous
    return array.ctypes.data_as(ctypes.c_void_p)


def run_sanitized(files, stdin=b"", *arguments, flags=STRICT):
    """Run `main` under the address and undefined-behaviour sanitizers; return what it printed."""
    program = _build(files, ["-O1", *SANITIZERS, *flags])
    environment = {"ASAN_OPTIONS": "detect_leaks=0"}
    command = [program, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, env=environment, timeout=300)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def host_program(program):
    """A generated program as a `ctypes.CDLL`, with the library that its back end calls."""
    flags = [*(f"-isystem{folder}" for folder in program.include_dirs), *STRICT]
    flags += [f"-D{define}" for define in program.defines]
    files = dict(program.files)
    if program.library_sources:
        files["library.o"] = _library_object(program.library_sources, program.include_dirs)
    return host_library(files, flags)


def run_on_host(model, program, inputs):
    """The outputs and classes that a generated program gives on this machine."""
    run = getattr(host_program(program), f"{program.name}_run")
    outputs = np.zeros((len(inputs), model.network.output_size), np.int8)
    work = np.full(program.work_bytes + 1, 0x5A, np.uint8)
    pairs = zip(np.ascontiguousarray(inputs), outputs, strict=True)
    classes = [run(pointer(given), pointer(output), pointer(work)) for given, output in pairs]
    return outputs, np.array(classes)


@cache
def _library_object(sources, include_dirs):
    files = {path.name: path.read_bytes() for path in sources}
    for folder in include_dirs:
        files |= {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.h")}
    return _build(files, ["-O0", "-fPIC", "-r"]).read_bytes()


def _build(files, flags):
    folder = Path(tempfile.mkdtemp(dir=_folder.name))
    sources = [name for name in files if name.endswith((".c", ".o"))]
    command = [need("gcc"), *flags, "-I.", *sources, "-o", "built"]

    def make():
        write_files(folder, files)
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return (folder / "built").read_bytes()

    # Headers that -I finds in other folders are not among the ingredients, so nothing is kept.
    outside = any(flag.startswith("-I") for flag in flags)
    content = make() if outside else cached([*command, *files, *files.values()], make)
    (folder / "built").write_bytes(content)
    (folder / "built").chmod(0o755)
    return folder / "built"
