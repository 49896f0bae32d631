"""The emulated chip's time, in core cycles, and the events that are due in it."""

from collections.abc import Callable

NEVER = 1 << 62


class Timer:
    def __init__(self, timeline: "Timeline", action: Callable[[], None]) -> None:
        self.due = NEVER
        self.action = action
        self._timeline = timeline

    def start(self, seconds: float) -> None:
        self.start_at(self._timeline.after(seconds))

    def start_at(self, cycle: int) -> None:
        self.due, timeline = cycle, self._timeline
        if cycle < timeline.next_due:
            timeline.next_due = cycle
            if cycle < timeline.attention:
                timeline.attention = cycle

    def stop(self) -> None:
        self.due = NEVER


class Timeline:
    """The core calls `run_due` once `now` reaches `attention`. Nothing is due before `next_due`."""

    def __init__(self, hz: float, seconds: float = 0.0) -> None:
        self.now = 0
        self.hz = hz
        self.next_due = self.attention = NEVER
        self._timers: list[Timer] = []
        self._origin = seconds

    @property
    def seconds(self) -> float:
        return self._origin + self.now / self.hz

    def timer(self, action: Callable[[], None]) -> Timer:
        self._timers.append(Timer(self, action))
        return self._timers[-1]

    def after(self, seconds: float) -> int:
        return self.now + round(seconds * self.hz)

    def set_frequency(self, hz: float) -> None:
        """Change the core clock. Timers stay due at the same moment."""
        self._origin = self.seconds - self.now / hz
        for timer in self._timers:
            if timer.due != NEVER:
                timer.start_at(self.now + round((timer.due - self.now) * hz / self.hz))
        self.hz = hz

    def run_due(self) -> None:
        while self.next_due <= self.now:
            for timer in self._timers:
                if timer.due <= self.now:
                    timer.due = NEVER
                    timer.action()
            self.next_due = min([timer.due for timer in self._timers])
        self.attention = self.next_due

    def wait_for(self, cycle: int) -> bool:
        """Stand in for a polling loop: go on to `cycle`, or to an earlier event. True if there."""
        if self.now < cycle:
            self.now = max(self.now, min(cycle, self.next_due))
        return self.now >= cycle
