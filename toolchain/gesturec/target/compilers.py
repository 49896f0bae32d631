"""Cross-compiling and linking C for a Cortex-M core, with arm-none-eabi-gcc or with zig."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import resources
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from gesturec.board import Core
from gesturec.deployment import Compiler
from gesturec.errors import CheckFailed, MissingTool
from gesturec.target.build_cache import cached

GCC = "arm-none-eabi-gcc"
LIBRARY_FLAGS = ("-O3",)  # as CMSIS-NN's own build has it

_CORE_FLAGS: dict[Compiler, dict[Core, str]] = {
    "gcc": {
        "cortex-m4f": "-mthumb -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16",
        "cortex-m4": "-mthumb -mcpu=cortex-m4 -mfloat-abi=soft",
        "cortex-m0plus": "-mthumb -mcpu=cortex-m0plus -mfloat-abi=soft",
    },
    "zig": {
        "cortex-m4f": "-target thumb-freestanding-eabihf -mcpu=cortex_m4+vfp4d16sp",
        "cortex-m4": "-target thumb-freestanding-eabi -mcpu=cortex_m4",
        "cortex-m0plus": "-target thumb-freestanding-eabi -mcpu=cortex_m0plus",
    },
}
_COMPILE_FLAGS: dict[Compiler, str] = {
    "gcc": "",
    # Freestanding code calls memcpy for every unaligned word, which slows CMSIS-NN severalfold.
    "zig": "-fhosted -fbuiltin -fomit-frame-pointer -fno-sanitize=undefined -fno-stack-protector",
}
_COMMON_FLAGS = "-std=c99 -g -ffunction-sections -fdata-sections -fno-unwind-tables"
_SIZE_FLAGS: dict[Compiler, str] = {"gcc": "-Os", "zig": "-Os -Xclang -Oz"}  # zig drops a plain -Oz
_LINK_FLAGS: dict[Compiler, str] = {"gcc": "-nostartfiles", "zig": "-O2 -g"}
_PATH_FLAGS = ("-ffile-prefix-map", "-fdebug-prefix-map")  # only the second reaches the assembler
_SOURCE_SUFFIXES = (".c", ".S")
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)


@dataclass(frozen=True)
class CrossCompiler:
    name: Compiler
    program: Path

    def command(self, core: Core) -> list[str]:
        """The start of a command line that compiles or links for the core."""
        subcommand = ["cc"] if self.name == "zig" else []
        return [str(self.program), *subcommand, *_CORE_FLAGS[self.name][core].split()]

    def link(
        self,
        files: Mapping[str, str],
        core: Core,
        linker_script: str,
        entry: str,
        *,
        library_sources: Sequence[Path] = (),
        include_dirs: Sequence[Path] = (),
        defines: Sequence[str] = (),
        compact: Collection[str] = (),
        flags: Sequence[str] = (),
        library_flags: Sequence[str] = LIBRARY_FLAGS,
    ) -> bytes:
        """The ELF made of every source in `files` (names to texts) and in `library_sources`.

        The files named in `compact` are compiled for size, and the others at -O2 and then with
        `flags`, which may override it. The library's take `library_flags`.
        """
        contents = {name: text.encode() for name, text in files.items()}
        shared = [*self._compile_flags(), *(f"-D{define}" for define in defines)]
        folders = [folder.resolve() for folder in include_dirs]
        shared += ["-I.", *(f"-I{folder}" for folder in folders)]
        sources = [name for name in files if name.endswith(_SOURCE_SUFFIXES)]
        small = _SIZE_FLAGS[self.name].split()
        jobs = [(name, small if name in compact else flags) for name in sources]
        jobs += [(str(path.resolve()), library_flags) for path in library_sources]

        def compile_one(job: tuple[str, Sequence[str]]) -> bytes:
            source, own_flags = job
            arguments = [*shared, *own_flags, "-c", source]
            return self._run(core, arguments, _with_includes(source, contents, folders))

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = {f"{n}.o": made for n, made in enumerate(pool.map(compile_one, jobs))}
        arguments = [*_LINK_FLAGS[self.name].split(), "-Wl,--gc-sections", f"-Wl,-e,{entry}"]
        arguments += ["-T", "link.ld", *objects]
        return self._run(core, arguments, objects | {"link.ld": linker_script.encode()})

    def _compile_flags(self) -> list[str]:
        flags = f"-O2 {_COMMON_FLAGS} {_COMPILE_FLAGS[self.name]}".split()
        if self.name == "zig":
            flags += ["-isystem", str(resources.files("gesturec.firmware") / "libc")]
        return flags

    def _run(self, core: Core, arguments: list[str], inputs: Mapping[str, bytes]) -> bytes:
        """The output of one command. Inputs with relative names are written beside it first."""
        command = [*self.command(core), *arguments, "-o", "output"]

        def make() -> bytes:
            with TemporaryDirectory() as folder:
                for name, content in inputs.items():
                    if not Path(name).is_absolute():
                        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                        Path(folder, name).write_bytes(content)
                done = subprocess.run(
                    [*command, *(f"{flag}={Path(folder).resolve()}=." for flag in _PATH_FLAGS)],
                    cwd=folder,
                    env=os.environ | {"ZIG_LOCAL_CACHE_DIR": str(Path(folder, "zig-cache"))},
                    capture_output=True,
                    text=True,
                    errors="replace",
                )
                if done.returncode:
                    raise self._failure(done.stderr)
                return Path(folder, "output").read_bytes()

        version = self.program.stat()
        identity = [f"{version.st_size} {version.st_mtime_ns}", *command]
        return cached([*identity, *inputs.keys(), *inputs.values()], make)

    def _failure(self, messages: str) -> Exception:
        if self.name == "gcc" and re.search(r"std\w+\.h: No such file|cannot find -lc\b", messages):
            return MissingTool(f"{GCC} has no C library: install newlib for it, or use --cc zig")
        return CheckFailed(f"{self.name} could not build the code:\n{messages.strip()[:4000]}")


def find_compiler(cc: Compiler | None = None) -> CrossCompiler:
    """The compiler asked for; by default gcc when it is on the PATH, else zig."""
    if cc != "zig" and (gcc := shutil.which(GCC)):
        return CrossCompiler("gcc", Path(gcc).absolute())
    if cc == "gcc":
        raise MissingTool(f"{GCC} is not on the PATH: install it, or use --cc zig")
    package = find_spec("ziglang")
    if (
        package
        and package.origin
        and (zig := shutil.which("zig", path=Path(package.origin).parent))
    ):
        return CrossCompiler("zig", Path(zig))
    raise MissingTool(f"there is no cross-compiler: run `pip install ziglang`, or install {GCC}")


def _with_includes(
    source: str, files: Mapping[str, bytes], folders: Sequence[Path]
) -> dict[str, bytes]:
    """A source and every file it may include, which are all that its object depends on."""
    found: dict[str, bytes] = {}
    waiting = [source]
    while waiting:
        name = waiting.pop()
        path = Path(name)
        if name in found or not (name in files or (path.is_absolute() and path.is_file())):
            continue
        found[name] = files[name] if name in files else path.read_bytes()
        for included in _INCLUDE.findall(found[name]):
            for folder in (path.parent, Path(), *folders):
                waiting.append(Path(os.path.normpath(folder / os.fsdecode(included))).as_posix())
    return found
