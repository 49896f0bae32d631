"""The product as a new user gets it: from a wheel, with no cross-compiler, following the manual."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import gesturec
from gesturec.cli import application
from support.programs import gesturec as command

ROOT = Path(__file__).parents[2]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands_of(page):
    lines = "".join(blocks(page, "console")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[2:] for line in lines if line.startswith("$ gesturec")]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A folder in which the installed wheel has run the demo, and what it printed."""
    source, site, home = map(tmp_path_factory.mktemp, ("source", "site", "home"))
    for name in "boards", "firmware", "nas", "toolchain":
        litter = shutil.ignore_patterns("__pycache__", "*.egg-info")
        shutil.copytree(ROOT / name, source / name, ignore=litter)
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(source.glob("dist/*.whl"))).extractall(site)

    installed = {"cwd": home, "env": os.environ | {"PYTHONPATH": str(site), "PATH": str(home)}}
    where = "import gesturec.boards as b, gesturec_nas as n; print(b.__file__, n.__file__)"
    found = subprocess.check_output([sys.executable, "-c", where], text=True, **installed)
    assert found.count(str(site)) == 2
    printed = command("demo", "--trials=3", "--json", **installed).stdout
    shutil.copy(home / "runs/demo/gestures.csv", home)
    return home, json.loads(printed)


def test_the_demo_works_from_a_wheel_with_no_compiler_on_the_path(demo):
    result = demo[1]
    assert (result["profile"]["compiler"], result["mismatches"]) == ("zig", 0)
    assert result["simulated"] and result["scored_on"] == "test"
    assert result["v_measure"]["board"] == result["v_measure"]["int8"] > 0.8
    assert result["profile"]["latency_ms"] <= 0.55


@pytest.mark.parametrize("page", [p for p in PAGES if commands_of(p)], ids=lambda page: page.name)
def test_the_manuals_commands_run(demo, page, tmp_path):
    shutil.copytree(demo[0], tmp_path, dirs_exist_ok=True)
    for arguments in commands_of(page):
        assert command(*arguments, cwd=tmp_path).stdout


def test_the_manuals_search_example_finds_a_front_within_its_limit(capsys):
    scope = {}
    exec(blocks(ROOT / "docs/search.md", "python")[0], scope)
    assert len(scope["trials"]) == 15
    assert max(trial.costs["size"] for trial in scope["trials"]) <= scope["problem"].limits["size"]
    assert "width" in capsys.readouterr().out


def test_every_command_is_in_the_manual_and_has_its_python_function():
    manual = (ROOT / "docs/commands.md").read_text("utf-8")
    for name in (entry.name for entry in application().registered_commands):
        assert f"| `{name}" in manual
        assert callable(getattr(gesturec, {"import": "import_model"}.get(name, name)))


def test_the_manuals_links_lead_to_files():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", "numpy"),
        ("predict runs/demo gestures.csv", "torch"),
        ("generate runs/demo -o c", "torch"),
        ("build runs/demo -o firmware", "torch"),
        ("profile runs/demo", "torch"),
        ("verify runs/demo --raw 0", "torch"),
    ],
)
def test_quick_commands_leave_the_heavy_libraries_alone(demo, arguments, unwanted):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    log = command(*arguments.split(), cwd=demo[0], env=environment).stderr
    imported = set(re.findall(r"\|\s+(\w+)$", log, re.M))
    assert "typer" in imported
    assert not imported & {unwanted, "ax", "sklearn", "tensorflow"}
