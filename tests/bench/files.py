"""Reading numeric text: the processor time of the whole command, on one core, with the file in the page cache."""

import io
import os
import statistics
import subprocess
from pathlib import Path

import numpy as np
import turns
from report import Row

FILE_BYTES = 32e6
# The work, the range of its values, their format, the columns and the separator.
STYLES = (
    ("single digits", 9, "%d", 1000, ","),
    ("integers under 1,000, in one column", 999, "%d", 1, ","),
    ("numbers with 2 decimals, in 3 columns", -50, "%.2f", 3, "\t"),
    ("numbers of 17 digits", -1, "%.17g", 1000, ","),
    ("numbers of 19 digits near 1e-30", -1e-30, "%.18e", 1000, " "),
)


def processor_seconds(command):
    """The command reads its files before it looks for the daemon; with none there, it does nothing else."""
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    np.testing.assert_equal(process.returncode, 3)
    return usage.ru_utime + usage.ru_stime


def rows(product, options):
    folder, gpumat = Path(product.folder.name), product.programs / "gpumat"
    text_path, array_path = folder / "numbers.txt", folder / "numbers.npy"
    turns.quiet()
    for work, reach, style, columns, separator in STYLES:
        x = np.random.default_rng(1).uniform(min(reach, 0), abs(reach), (60_000 // columns, columns))
        text = io.StringIO()
        np.savetxt(text, x, style, separator)
        copies = int(FILE_BYTES / text.tell())
        text_path.write_text(text.getvalue() * copies)
        for words in (["put", "numbers", text_path], ["get", "numbers", "-o", array_path]):
            subprocess.run([gpumat, *words, "--socket", product.path], check=True, capture_output=True)
        wanted = np.tile(np.array(text.getvalue().replace(",", " ").split(), float), copies)
        np.testing.assert_array_equal(np.load(array_path).ravel(), wanted)
        product.drop("numbers")
        command = [gpumat, "sum", text_path, "--socket", folder / "nobody"]
        seconds = statistics.median(processor_seconds(command) for _ in range(5))
        yield Row(f"reading text: {work}", seconds, "GB/s", text_path.stat().st_size, "one core")
