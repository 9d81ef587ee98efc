"""Edit distance and LCS of many pairs: the bit-parallel kernel, beside the same job run as a formula."""

import numpy as np
from product import Product, kept
from report import Row

DNA, PROTEIN = np.frombuffer(b"ACGT", "u1"), np.frombuffer(b"ACDEFGHIKLMNPQRSTVWY", "u1")


def score_in_numpy(method: str, a: np.ndarray, b: np.ndarray) -> int:
    """Row by row: the steps to the right become a running minimum or maximum."""
    steps = np.arange(len(b) + 1)
    row = steps if method == "edit" else 0 * steps
    for letter in a:
        if method == "edit":
            entered = np.append(row[0] + 1, np.minimum(row[:-1] + (b != letter), row[1:] + 1))
            row = np.minimum.accumulate(entered - steps) + steps
        else:
            row = np.maximum.accumulate(np.append(0, np.maximum(row[:-1] + (b == letter), row[1:])))
    return row[-1]


def keep_sequences(product: Product, name: str, alphabet: np.ndarray, lengths: np.ndarray) -> tuple:
    offsets = np.append(0, np.cumsum(lengths))
    letters = alphabet[np.random.default_rng(ord(name)).integers(len(alphabet), size=offsets[-1], dtype="u1")]
    if np.ptp(lengths) == 0:
        product.keep(letters, **{name: (len(lengths), int(lengths[0]))})
    else:
        product.call("put", name=name, x={"values": letters, "offsets": offsets})
    return letters, offsets


def measure(product: Product, options, method: str, alphabet, lengths, what: str, pairs: str = "all") -> Row:
    sides = [keep_sequences(product, name, alphabet, lengths) for name in "ab"]
    job = dict(a=kept("a"), b=kept("b"), pairs=pairs)
    scores, last = product.job(method, **job)["value"], len(lengths) - 1
    for places in ((0, 0), (last, last)) if pairs == "zip" else ((0, 1), (last, 3), (last // 2, last)):
        a, b = (letters[offsets[k] : offsets[k + 1]] for (letters, offsets), k in zip(sides, places))
        np.testing.assert_equal(scores[places[: scores.ndim]], score_in_numpy(method, a, b))
    clock, kernel = product.time(5, method, **job)
    others = {}
    if options.on_gpu:
        np.testing.assert_array_equal(product.job(method, **job, force="bits=0")["value"], scores)
        others["as a formula"] = product.time(1, method, **job, force="bits=0")[1]
    product.drop("a", "b")
    cells = float((lengths**2).sum() if pairs == "zip" else lengths.sum() ** 2)
    work = f"{method}, {scores.size:,} {'zipped ' * (pairs == 'zip')}pairs of {what}"
    goal = "W4" if (method, pairs, lengths.max()) == ("edit", "all", 256) else ""
    return Row(work, kernel, "G cells/s", cells, f"client {clock * 1e3:.3g} ms", others, goal)


def rows(product: Product, options):
    count = 1000 if options.on_gpu else 24
    for method in ("edit", "lcs"):
        yield measure(product, options, method, DNA, np.full(count, 256), "256 letters of DNA")
    yield measure(product, options, "edit", DNA, np.full(count**2, 256), "256 letters of DNA", "zip")
    yield measure(product, options, "edit", DNA, np.full(count, 1000), "1,000 letters of DNA")
    lengths = np.random.default_rng(0).lognormal(5.6, 0.7, count).astype(int)
    lengths[7] = 0
    yield measure(product, options, "edit", PROTEIN, lengths, f"proteins of {lengths.min()} to {lengths.max():,}")
