"""Why a search cannot go on."""

from collections.abc import Mapping


class SearchError(Exception):
    """The store or the cluster cannot be used; the message says which."""


class Infeasible(SearchError):
    """No config meets the limits.

    `least` has the lowest figure found for each limit that fails on its own. If that is empty, the
    limits fail only together, and `closest` has the costs that came nearest. Both are empty when
    the space holds no valid config at all.
    """

    def __init__(self, least: Mapping[str, float], closest: Mapping[str, float]) -> None:
        super().__init__(f"nothing meets the limits; the least found is {dict(least or closest)}")
        self.least, self.closest = least, closest
