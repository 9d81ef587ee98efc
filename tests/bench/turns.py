"""How the benchmark's processes share one machine, through bytes of one lock file.

Work on the host needs no turn. Untimed work on the card is done `together()`, and timed work `alone()`.
A process that never calls `join` does not wait.
"""

import fcntl
import signal
from contextlib import contextmanager

HOST, TIMERS, CARD = range(3)
SHARED, EXCLUSIVE, FREE = fcntl.LOCK_SH, fcntl.LOCK_EX, fcntl.LOCK_UN
file, patience, card = None, 0, FREE  # a lock belongs to the process, and so does this


def join(path, seconds):
    """SIGALRM ends a process that goes `seconds` without a turn or a row, so that a hang holds up no other."""
    global file, patience
    file, patience = open(path, "r+b"), seconds
    lock(HOST, SHARED)


def still_alive():
    signal.alarm(patience)


def lock(byte, kind):
    if file:
        signal.alarm(0)
        fcntl.lockf(file, kind, 1, byte)
        still_alive()


def hold_card(kind):
    """All who wait to time go first. The others then compile side by side, and the card idles once for all."""
    global card
    lock(CARD, FREE)
    lock(TIMERS, {EXCLUSIVE: SHARED, SHARED: EXCLUSIVE, FREE: FREE}[kind])
    lock(CARD, kind)
    if kind == SHARED:
        lock(TIMERS, FREE)
    card = kind


@contextmanager
def turn(kind):
    if card in (kind, EXCLUSIVE):
        yield
        return
    hold_card(kind)
    try:
        yield
    finally:
        hold_card(FREE)


def together():
    return turn(SHARED)


def alone():
    """Inside `together()`, it also ends that turn."""
    return turn(EXCLUSIVE)


def quiet():
    """For rows that the host limits: from here to its end, this process is the only one at work."""
    lock(HOST, FREE)
    lock(HOST, EXCLUSIVE)
    hold_card(EXCLUSIVE)
