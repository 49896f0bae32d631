"""The wait states of program flash behind its prefetch buffer and the code cache."""

from gesturec.board import FlashTiming


class FlashCache:
    """Counts stall cycles from a cold start. Code and constants share the cache, which drops its
    least recently used line, and the one prefetch buffer."""

    def __init__(self, timing: FlashTiming) -> None:
        self.stalls = 0
        self.line_bytes = timing.cache_line_bytes
        self._ways = timing.cache_ways
        sets = timing.cache_bytes // (timing.cache_ways * timing.cache_line_bytes)
        # Without a cache, the flash controller still holds the line it read last.
        self._sets: list[list[int]] = [[-1] * self._ways for _ in range(sets)] or [[-1]]
        self._jump, self._sequential = timing.miss_cycles(False), timing.miss_cycles(True)
        self._prefetched = -1

    def read(self, line: int) -> None:
        """Read a line, which is an address divided by `line_bytes`."""
        ways = self._sets[line % len(self._sets)]
        if ways[0] == line:
            return
        if line in ways:
            ways.remove(line)
        else:
            ways.pop()
            self.stalls += self._sequential if line == self._prefetched else self._jump
            self._prefetched = line + 1
        ways.insert(0, line)
