"""Running gesturec and outside programs from tests."""

import json
import os
import shutil
import subprocess
import sys

import pytest


def need(program):
    """The program's path. Without it a test skips, except in CI, which installs them all."""
    path = shutil.which(program)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def gesturec(*arguments, status=0, **options):
    """Run the command line, and check its exit status and that no traceback shows."""
    command = [sys.executable, "-m", "gesturec", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, encoding="utf-8", **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def gesturec_json(*arguments, **options):
    return json.loads(gesturec(*arguments, "--json", **options).stdout)
