"""Smith-Waterman with affine gaps against a kept database: by `align`, and written as a formula."""

import numpy as np
from product import kept
from report import Row

LETTERS = np.frombuffer(b"ARNDCQEGHILKMFPSTWYV", "u1")
OPEN, EXTEND = 11, 1
LOCAL = """edge E, F, H = 0
E[i,j] = max(E[i,j-1] - extend, H[i,j-1] - open)
F[i,j] = max(F[i-1,j] - extend, H[i-1,j] - open)
H[i,j] = max(0, H[i-1,j-1] + S[a[i],b[j]], E[i,j], F[i,j])
return max(H[i,j] for i, j)"""


def blosum62(product):
    """As the product has it: the global score of two single letters is their entry."""
    singles = LETTERS[:, None]
    return product.job("align", a=singles, b=singles, mode="global", matrix="blosum62")["value"].astype("i4")


def score_in_numpy(a, b, scores):
    """Row by row: a gap along the row is a running maximum, once the cost of extending it is taken out."""
    slope = np.arange(len(b)) * EXTEND
    h, f, best = np.zeros(len(b), int), np.zeros(len(b), int), 0
    for letter in a:
        f = np.maximum(f - EXTEND, h - OPEN)
        h = np.maximum(np.maximum(f, 0), np.concatenate([[0], h[:-1]]) + scores[letter, b])
        h[1:] = np.maximum(h[1:], np.maximum.accumulate(h + slope)[:-1] - slope[:-1] - OPEN)
        best = max(best, h.max())
    return best


def search(product, work, method, job, query, subjects, scores, goal=""):
    values = product.job(method, **job)["value"]
    for item in (0, len(subjects) // 2, len(subjects) - 1):
        np.testing.assert_equal(values[item], score_in_numpy(query, subjects[item], scores))
    clock, kernel = product.time(3, method, **job)
    cells = len(query) * sum(map(len, subjects))
    return Row(work, kernel, "G cells/s", cells, f"client {clock * 1e3:.3g} ms", goal=goal)


def ragged_search(product, rng, count, query, scores):
    """Log-normal lengths, with the median and long tail of a protein database."""
    offsets = np.concatenate([[0], rng.lognormal(5.65, 0.7, count).clip(2, 35000).astype(int).cumsum()])
    codes = rng.integers(0, 20, offsets[-1], "u1")
    product.call("put", name="ragged", x={"values": LETTERS[codes], "offsets": offsets})
    job, subjects = dict(a=LETTERS[query], b=kept("ragged")), np.split(codes, offsets[1:-1])
    return search(
        product,
        f"`align`, {len(query):,} against {count:,} of unequal length",
        "align",
        job,
        query,
        subjects,
        scores,
    )


def rows(product, options):
    rng, scores, count = np.random.default_rng(1), blosum62(product), 500_000 if options.on_gpu else 200
    database = rng.integers(0, 20, (count, 512), "u1")
    product.keep(database, codes=database.shape)
    product.keep(LETTERS[database], letters=database.shape)
    for length in (144, 1000, 5478):
        query, size = rng.integers(0, 20, length, "u1"), f"{length:,} against {count:,} x 512"
        job = dict(a=LETTERS[query], b=kept("letters"))
        yield search(product, f"`align`, {size}", "align", job, query, database, scores, "W3")
        inputs = dict(a=query, b=kept("codes"), S=scores, open=OPEN, extend=EXTEND)
        job = dict(formula=LOCAL, inputs=inputs, batch=["b"])
        work = f"as a formula with `coords`, {size}"
        yield search(product, work, "wavefront", job, query, database, scores, "W3 formula")
    yield ragged_search(product, rng, count * 3 // 5, query[:1000], scores)
    product.drop("codes", "letters", "ragged")
