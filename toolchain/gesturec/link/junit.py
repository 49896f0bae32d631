"""Checks as JUnit XML, which CI servers show."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from gesturec.errors import InputError
from gesturec.link.harness import Check

_NOT_IN_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def check_replaceable(path: Path) -> None:
    """A slip of the hand must not put the report over a model or a recording."""
    if path.exists() and not (path.is_file() and _is_xml_or_empty(path)):
        raise InputError(f"{path} exists and is not a JUnit report: give --junit another name")


def _is_xml_or_empty(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".xml" or b"<?xml".startswith(file.read(5))


def junit_xml(checks: Sequence[Check], facts: Mapping[str, object], error: str | None) -> bytes:
    """One test case for each check, and one more if `error` cut the run short."""
    suite = _element(
        "testsuite",
        name="gesturec verify",
        tests=len(checks) + (error is not None),
        failures=sum(check.mismatches > 0 for check in checks),
        errors=int(error is not None),
        time=f"{sum(check.seconds for check in checks):.3f}",
    )
    properties = ElementTree.SubElement(suite, "properties")
    properties.extend(_element("property", name=name, value=facts[name]) for name in facts)
    for check in checks:
        case = _element(
            "testcase", classname="verify", name=check.name, time=f"{check.seconds:.3f}"
        )
        if first := check.first_mismatch:
            message = (
                f"{check.mismatches} mismatches in {check.count}. The first, at {first.index}, is "
                f"in {first.description}. Its input is saved as {first.saved}"
            )
            case.append(_element("failure", message=message))
        suite.append(case)
    if error is not None:
        case = _element("testcase", classname="verify", name="the run finishes")
        case.append(_element("error", message=error))
        suite.append(case)
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def _element(tag: str, **attributes: object) -> ElementTree.Element:
    texts = {name: _NOT_IN_XML.sub("\ufffd", str(value)) for name, value in attributes.items()}
    return ElementTree.Element(tag, texts)
