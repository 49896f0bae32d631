"""Everything that decides a run's model, and so may not change while the run goes on."""

import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from gesturec.convert.scales import Scheme
from gesturec.deployment import Backend
from gesturec.errors import InputError
from gesturec.files import PathLike
from gesturec.learn import spaces
from gesturec.limits import OPTIONS, Limits
from gesturec.model import FrontEnd, Shape
from gesturec_nas import Space
from gesturec_nas.space import Value

_MAX_SPACE_BYTES = 65_536
_SET_BY = {"data": "DATA", "front_end": "--foil", "shape": "--foil"}

Wishes = dict[str, Value | list[Value]]


@dataclass(frozen=True)
class Settings:
    """`data` is a fingerprint of the gestures without their labels; `space` narrows the search."""

    data: str
    front_end: FrontEnd
    shape: Shape
    recipe: spaces.Recipe
    clusters: int | Literal["auto"]
    quantization: Scheme
    seed: int
    effort: float
    board: str
    backend: Backend
    limits: Limits
    space: Wishes

    def search_space(self) -> Space:
        return spaces.space(self.recipe).narrowed(self.space)

    def differences(self, other: "Settings") -> list[str]:
        """The options in which the two differ."""
        names = [f.name for f in fields(self) if getattr(self, f.name) != getattr(other, f.name)]
        options = [_SET_BY.get(name, f"--{name}") for name in names if name != "limits"]
        mine, theirs = self.limits.stated(), other.limits.stated()
        options += [flag for name, flag in OPTIONS.items() if mine.get(name) != theirs.get(name)]
        return list(dict.fromkeys(options))


def read_wishes(source: PathLike | Wishes | None, recipe: spaces.Recipe) -> Wishes:
    """The user's narrowing of the search space, from a TOML file or as given."""
    whole = spaces.space(recipe)
    try:
        wishes = dict(source or {}) if isinstance(source, dict | None) else _read_toml(Path(source))
        whole.narrowed(wishes)
    except ValueError as error:
        raise InputError(f"--space {source}: {error}") from error
    return wishes


def _read_toml(path: Path) -> Wishes:
    if not path.is_file() or path.stat().st_size > _MAX_SPACE_BYTES:
        raise ValueError(f"give a TOML file of at most {_MAX_SPACE_BYTES:,} bytes")
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig").lower())
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise ValueError(f'{error}. Save it as UTF-8, with lines such as family = "cae"') from error
    return table
