"""Recovery from a device fault, as test_chaos times it while it checks every answer."""

import re
import subprocess

import turns
from report import Row

RECOVERY = "from a faulty job to the next right answer"
LINES = (  # in the order printed
    (RECOVERY, "from a first device fault to the next right answer", "S6"),
    (RECOVERY, "from a later one, with a spare worker waiting", "S6"),
    ("pause in service after a fault", "the pause in service after a fault, with 8 clients at work", ""),
    ("pause in service after a kill", "the same after the worker is killed", ""),
)


def rows(product, options):
    if not options.on_gpu:
        return
    turns.quiet()
    command = [product.programs / "test_chaos", "gpu", "3"]
    done = subprocess.run(command, env=product.environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rest = done.stdout
    for line, work, goal in LINES:
        found = re.search(line + r": median (\d+) ms, longest (\d+) ms", rest)
        rest = rest[found.end() :]
        yield Row(work, int(found[1]) / 1e3, "ms", note=f"longest {found[2]} ms", goal=goal)
