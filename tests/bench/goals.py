"""What the labelled rows must reach on an H100 (the bar), and where they are going (the aim)."""

from typing import NamedTuple, Optional


class Goal(NamedTuple):
    unit: str  # of time; G for 10^9 a second; jobs/s; or x, for times as fast as the row's fastest peer
    bar: float
    aim: Optional[float] = None
    quoted: str = ""  # a peer that the benchmark cannot run


# A key is a label, and then whatever tells that label's goals apart.
GOALS = {
    "R1": Goal("us", 420, 380),
    "R1 kernel": Goal("x", 1),
    "R2": Goal("x", 0.75, 0.95),
    "W1": Goal("G", 5200, 6500, "cuDTW++ 5,130 G"),
    "W1 odd": Goal("G", 0.8 * 5200, 0.8 * 6500),
    "W1 float64": Goal("G", 1500),
    "W2 small": Goal("ms", 2.2, 1),
    "W2 medium": Goal("ms", 16, 8),
    "W2 large": Goal("ms", 320, 200),
    "W3": Goal("G", 5000, 6000, "CUDASW++4 4,960 G"),
    "W3 formula": Goal("G", 2000, None, "CUDASW++4 in 32 bits 2,330 G"),
    "W4": Goal("G", 15000, 40000),
    "W5 costly": Goal("x", 0.7, 0.9),
    "W5 cheap": Goal("us", 0.6, 0.1),
    "I1": Goal("G", 1900, 3000, "EBISU 1,110 G"),
    "I1 float64": Goal("G", 950, None, "EBISU 900 G"),
    "I2": Goal("G", 1100, 2000),
    "I3 64": Goal("us", 0.6, 0.3),
    "I3 256": Goal("us", 2.2, 1),
    "I3 1024": Goal("us", 4, 2),
    "I4": Goal("G", 450, 900),
    "I5 512": Goal("us", 10, 5),
    "I5 8192": Goal("us", 200, 110),
    "I6 dense": Goal("x", 1, 1.5),
    "I6 sparse": Goal("x", 1, 1.5),
    "I7 64": Goal("us", 4, 2),
    "I7 256": Goal("us", 10, 4),
    "F1": Goal("us", 0.3, 0.1),
    "F2": Goal("G", 180, 400),
    "F3": Goal("G", 40, 75, "Lumerical on an H100 NVL 27.6 G"),
    "S1": Goal("us", 45, 25),
    "S2": Goal("jobs/s", 100_000, 500_000),
    "S3 file": Goal("ms", 70, 35),
    "S3 buffer": Goal("ms", 32, 27),
    "S4 warm": Goal("ms", 10, 2),
    "S4 cold": Goal("s", 1),
    "S5": Goal("s", 1.5, 0.3),
    "S6": Goal("ms", 1000, 50),
    "S7": Goal("ms", 12, 8),
    "C1 argmin": Goal("x", 3),
    "C1 warping": Goal("x", 8),
    "C1 Jacobi": Goal("x", 5),
}
