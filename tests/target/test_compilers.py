"""Finding the compilers, and the cache between them and their callers."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from gesturec.errors import CheckFailed, MissingTool
from gesturec.target.build_cache import cached
from gesturec.target.compilers import GCC, find_compiler
from gesturec.target.machine import LINKER_SCRIPT, Executable, Machine
from gesturec.target.trace import RAM_START
from support.programs import need


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GESTUREC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(params=["gcc", "zig"])
def compiler(request):
    if request.param == "gcc":
        need(GCC)
    return find_compiler(request.param)


def result_of(compiler, files, **options):
    executable = Executable(compiler.link(files, "cortex-m4f", LINKER_SCRIPT, "f", **options))
    machine = Machine(executable, "cortex-m4f", RAM_START + 1024, detailed=False)
    return machine.call(executable.address_of("f"), [])[0]


def test_a_change_to_any_header_or_define_is_rebuilt(compiler, tmp_path):
    library = tmp_path / "My Library (ü)"
    library.mkdir()
    (library / "outside.h").write_text("#define OUTSIDE 10\n")
    files = {
        "f.c": '#include "sub/a.h"\nint f(void) { return INSIDE + OUTSIDE + GIVEN; }\n',
        "sub/a.h": '#include "b.h"\n#include <outside.h>\n',
        "sub/b.h": "#define INSIDE 1\n",
    }
    assert result_of(compiler, files, include_dirs=[library], defines=["GIVEN=100"]) == 111
    files["sub/b.h"] = "#define INSIDE 2\n"
    assert result_of(compiler, files, include_dirs=[library], defines=["GIVEN=100"]) == 112
    (library / "outside.h").write_text("#define OUTSIDE 20\n")
    assert result_of(compiler, files, include_dirs=[library], defines=["GIVEN=100"]) == 122
    assert result_of(compiler, files, include_dirs=[library], defines=["GIVEN=200"]) == 222


def test_builds_are_repeatable_and_a_warm_one_runs_no_compiler(compiler, monkeypatch, tmp_path):
    arguments = {"f.c": "int f(void) { return 7; }\n"}, "cortex-m4f", LINKER_SCRIPT, "f"
    first = compiler.link(*arguments)
    monkeypatch.setenv("GESTUREC_CACHE", str(tmp_path / "another"))
    assert compiler.link(*arguments) == first
    monkeypatch.delattr(subprocess, "run")
    assert compiler.link(*arguments) == first


def test_an_error_shows_the_compilers_words(compiler):
    with pytest.raises(CheckFailed, match=r"f\.c:1.*nonsense"):
        result_of(compiler, {"f.c": "int f(void) { return nonsense; }\n"})


def test_zig_serves_when_no_compiler_is_on_the_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert result_of(find_compiler(), {"f.c": "int f(void) { return -7; }\n"}) == -7
    with pytest.raises(MissingTool, match="--cc zig"):
        find_compiler("gcc")


def test_the_cache_survives_damage_and_simultaneous_writers(cache):
    content = bytes(range(256)) * 999
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: cached(["key"], lambda: content), range(32))) == {content}
    [entry] = cache.glob("objects/*/*")
    entry.write_bytes(entry.read_bytes()[:-1])
    assert cached(["key"], lambda: content) == content


def test_a_cache_that_cannot_be_written_only_costs_time(cache):
    cache.write_text("a file where the folder should be")
    assert cached(["key"], lambda: b"made") == b"made"


def test_the_cache_stops_growing(cache, monkeypatch):
    monkeypatch.setattr("gesturec.target.build_cache._SHELF_BYTES", 0)
    monkeypatch.setattr("os.fsync", lambda file: None)
    for key in range(600):
        cached([str(key)], lambda: b"made")
    assert len(list(cache.glob("objects/*/*"))) <= 256
