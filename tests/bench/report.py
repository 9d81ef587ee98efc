"""One line of the benchmark's table."""

from dataclasses import dataclass, field

SCALES = {"us": 1e6, "ms": 1e3, "s": 1}
HEADING = "| Work | gpumat | Note | Peers, and how many times faster gpumat is |\n|---|---|---|---|"


@dataclass
class Row:
    """Times are seconds. With `amount` (cells or bytes), they are shown as 10^9 of that a second."""

    work: str
    seconds: float
    unit: str
    amount: float = 0
    note: str = ""
    peers: dict = field(default_factory=dict)

    def figure(self, seconds):
        value = self.amount / seconds / 1e9 if self.amount else seconds * SCALES[self.unit]
        return f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"

    def __str__(self):
        peers = (f"{name} {self.figure(s)} ({s / self.seconds:,.2f}x)" for name, s in self.peers.items())
        return f"| {self.work} | {self.figure(self.seconds)} | {self.note} | {'; '.join(peers)} |"
