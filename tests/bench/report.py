"""One line of the benchmark's table."""

from dataclasses import dataclass, field

from goals import GOALS

SCALES = {"us": 1e6, "ms": 1e3, "s": 1}
HEADING = (
    "| Row | Work | gpumat | Bar | Aim | Note | Peers, and how many times faster gpumat is |\n"
    "|---|---|---|---|---|---|---|"
)
MISSED, UNJUDGED = "MISSED", "no peer"


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass
class Row:
    """Times are seconds. With `amount` (cells or bytes), they are shown as 10^9 of that a second."""

    work: str
    seconds: float
    unit: str
    amount: float = 0
    note: str = ""
    peers: dict = field(default_factory=dict)
    goal: str = ""  # a key of GOALS

    def figure(self, seconds):
        value = self.amount / seconds / 1e9 if self.amount else seconds * SCALES[self.unit]
        return f"{number(value)} {self.unit}"

    def verdict(self, target):
        unit = GOALS[self.goal].unit
        if unit in SCALES:
            return "met" if self.seconds * SCALES[unit] <= target else MISSED
        if unit == "x" and not self.peers:
            return UNJUDGED
        work = min(self.peers.values()) if unit == "x" else self.amount / 1e9 if unit == "G" else 1
        return "met" if work / self.seconds >= target else MISSED

    def against_goal(self):
        if not self.goal:
            return "", ""
        unit, bar, aim, _ = GOALS[self.goal]
        reached = ": met" if aim and self.verdict(aim) == "met" else ""
        return f"{number(bar)} {unit}: {self.verdict(bar)}", f"{number(aim)} {unit}{reached}" if aim else ""

    def __str__(self):
        peers = [f"{name} {self.figure(s)} ({s / self.seconds:,.3f}x)" for name, s in self.peers.items()]
        if self.goal and GOALS[self.goal].quoted:
            peers.append(GOALS[self.goal].quoted + " (quoted)")
        cells = self.goal[:2], self.work, self.figure(self.seconds), *self.against_goal(), self.note
        return f"| {' | '.join(cells)} | {'; '.join(peers)} |"
