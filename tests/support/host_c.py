"""Compiling C for this machine: as a library to call, or as a program under the sanitizers.

`files` maps names to texts; every `.c` among them is compiled.
"""

import ctypes
import subprocess
import tempfile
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


def run_on_host(model, program, inputs):
    """The outputs and classes that a generated program gives on this machine."""
    library = {path.name: path.read_text(encoding="utf-8") for path in program.library_sources}
    flags = [*(f"-I{f}" for f in program.include_dirs), *(f"-D{d}" for d in program.defines)]
    built = host_library(program.files | library, flags if library else [*flags, *STRICT])
    run = getattr(built, f"{program.name}_run")
    outputs = np.zeros((len(inputs), model.network.output_size), np.int8)
    work = np.full(program.work_bytes + 1, 0x5A, np.uint8)
    pairs = zip(np.ascontiguousarray(inputs), outputs, strict=True)
    classes = [run(pointer(given), pointer(output), pointer(work)) for given, output in pairs]
    return outputs, np.array(classes)


def _build(files, flags):
    folder = Path(tempfile.mkdtemp(dir=_folder.name))
    sources = [name for name in files if name.endswith(".c")]
    command = [need("gcc"), *flags, "-I.", *sources, "-o", "built"]

    def make():
        write_files(folder, files)
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return (folder / "built").read_bytes()

    # Headers in other folders are not among the ingredients, so such builds are not kept.
    outside = any(flag.startswith("-I") for flag in flags)
    content = make() if outside else cached([*command, *files, *files.values()], make)
    (folder / "built").write_bytes(content)
    (folder / "built").chmod(0o755)
    return folder / "built"
