"""The one way in which the parts of a model refuse to be built wrongly."""

from gesturec.errors import InputError


def require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(problem)
