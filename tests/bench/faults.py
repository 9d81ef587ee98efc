"""Recovery from a device fault, as test_chaos times it while it checks every answer."""

import re
import subprocess

import turns
from report import Row

LINES = (
    ("from a faulty job to the next right answer", "from a device fault to the next right answer", "S6"),
    ("pause in service after a fault", "the pause in service after a fault, with 8 clients at work", ""),
)


def rows(product, options):
    if not options.on_gpu:
        return
    turns.quiet()
    command = [product.programs / "test_chaos", "gpu", "3"]
    done = subprocess.run(command, env=product.environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for line, work, goal in LINES:
        median, longest = re.search(line + r": median (\d+) ms, longest (\d+) ms", done.stdout).groups()
        yield Row(work, int(median) / 1e3, "ms", note=f"longest {longest} ms", goal=goal)
