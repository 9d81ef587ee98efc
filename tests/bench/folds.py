"""Rules that fold whole rows and columns. A step's time is the difference between runs of n and 2n steps."""

import numpy as np
from peers import jax_loop, peer
from product import kept, median_seconds
from report import Row

MIN_PLUS = "D[i,j] = min(D[i,k] + D[k,j] for k); return D[1,j]"
NEWTON_SCHULZ = (
    "T[i,j] = sum(A[i,k] * X[k,j] for k); X[i,j] = 2*X[i,j] - sum(X[i,k] * T[k,j] for k); return X[1,j]"
)
EPSILON = 0.05


def seconds_a_step(product, steps, method, repeats=3, **job):
    once, twice = (product.time(repeats, method, steps=count, **job)[0] for count in (steps, 2 * steps))
    return (twice - once) / steps


def in_torch(torch, step, state, steps):
    def run():
        now = state
        for _ in range(steps):
            now = step(now)
        torch.cuda.synchronize()

    return median_seconds(run, 3) / steps


def min_plus(product, options, side):
    lengths = np.random.default_rng(1).random((side, side), "f4")
    product.keep(lengths, D=lengths.shape)
    job = dict(formula=MIN_PLUS, inputs={"D": kept("D")}, tol=0)
    expected = (lengths[1][:, None] + lengths).min(0)
    np.testing.assert_array_equal(product.job("iterate", steps=1, **job)["value"], expected)

    def step(_, old, __):
        new = (old[:, :, None] + old[None]).min(1)
        return new, abs(new - old).max()

    np.fill_diagonal(lengths, 0)  # or the lengths would grow for ever
    product.keep(lengths, D=lengths.shape)
    seconds = seconds_a_step(product, 30000 if options.on_gpu else 100, "iterate", **job)
    others = jax_loop(step, lengths, 1000, True) if options.peers and options.on_gpu else {}
    return Row(f"Min-plus, {side}^2, tolerance tested", seconds, "us", 0, "a step", others, f"I7 {side}")


def sinkhorn(product, options, side):
    cost = np.random.default_rng(1).random((side, side), "f4")
    product.keep(cost, cost=cost.shape)
    job = dict(cost=kept("cost"), epsilon=EPSILON, tol=0)
    kernel, u = np.exp(cost / np.float32(-EPSILON)), np.full(side, 1 / side, "f4")
    v = 1 / side / (u * np.exp(cost.min(1) / np.float32(EPSILON)) @ kernel)
    v = 1 / side / (1 / side / (kernel @ v) @ kernel)
    np.testing.assert_allclose(product.job("sinkhorn", steps=2, **job)["g"], EPSILON * np.log(v), atol=1e-5)

    def step(jax, f, scaled):
        g = -np.log(side) - jax.nn.logsumexp(f[:, None] + scaled, 0)
        new = -np.log(side) - jax.nn.logsumexp(g + scaled, 1)
        return new, abs(jax.numpy.exp(f - new) - 1).mean()

    steps = (600 if side > 2048 else 20000) if options.on_gpu else 20
    seconds = seconds_a_step(product, steps, "sinkhorn", **job)
    others = jax_loop(step, 0 * u, 200, True, cost / -EPSILON) if options.peers and options.on_gpu else {}
    return Row(f"Sinkhorn, {side:,}^2, float32", seconds, "us", 0, "a step", others, f"I5 {side}")


@peer("PyTorch")
def newton_schulz_in_torch(torch, matrix, start):
    a, x = (torch.from_numpy(array).cuda() for array in (matrix, start))
    return in_torch(torch, lambda x: 2 * x - x @ (a @ x), x, 20)


def newton_schulz(product, options, side):
    matrix = (np.random.default_rng(1).random((side, side), "f4") - 0.5) / side**0.5 + np.eye(side, dtype="f4")
    start = np.ascontiguousarray(matrix.T / 4)
    product.keep(matrix, A=matrix.shape)
    product.keep(start, X=start.shape)
    job = dict(formula=NEWTON_SCHULZ, inputs={"A": kept("A"), "X": kept("X")})
    row = product.job("iterate", steps=12, **job)["value"]
    np.testing.assert_allclose(row @ matrix, np.arange(side) == 1, atol=2e-5)  # TF32 would miss this
    seconds = seconds_a_step(product, 20 if options.on_gpu else 3, "iterate", **job)
    others = newton_schulz_in_torch(matrix, start) if options.peers and options.on_gpu else {}
    return Row(f"Newton-Schulz, {side:,}^2, float32", seconds, "ms", 0, "a step", others, "I6 dense")


def random_graph(nodes, degree, skew):
    """Each node links once into each of `degree` bands of the nodes; with skew, mostly to a band's first."""
    band = nodes // degree
    places = np.random.default_rng(1).random((nodes, degree), "f4") ** skew * np.float32(band)
    return places.astype("i4").clip(max=band - 1) + np.arange(0, nodes, band, dtype="i4")


@peer("PyTorch")
def pagerank_in_torch(torch, targets):
    nodes, degree = targets.shape
    into, order = torch.from_numpy(targets).cuda().ravel().sort(stable=True)
    starts = torch.searchsorted(into, torch.arange(nodes + 1, device="cuda", dtype=into.dtype)).int()
    shares = torch.full(into.shape, 1 / degree, device="cuda")
    links = torch.sparse_csr_tensor(starts, (order // degree).int(), shares, (nodes, nodes))
    dangling = torch.zeros(nodes, device="cuda")

    def step(state):
        new = 0.85 * (links @ state[0]) + (0.85 * (dangling @ state[0]) + 0.15) / nodes
        return new, (new - state[0]).abs().sum()  # left on the device, and never tested

    return in_torch(torch, step, (torch.full((nodes,), 1 / nodes, device="cuda"), None), 100)


def keep_graph(product, targets):
    nodes, degree = targets.shape
    parts = {
        "indptr": np.arange(nodes + 1, dtype="i4") * degree,
        "indices": targets.ravel(),
        "values": np.ones(targets.size, "f4"),
    }
    product.keep_sparse("graph", (nodes, nodes), parts)


def pagerank(product, options, edges, skew):
    targets = random_graph(edges // 16, 16, skew)
    keep_graph(product, targets)
    job = dict(graph=kept("graph"), tol=0)
    expected = (0.85 / 16 * np.bincount(targets.ravel(), minlength=len(targets)) + 0.15) / len(targets)
    np.testing.assert_allclose(product.job("pagerank", steps=1, **job)["value"], expected, rtol=1e-3)
    steps = 500 if options.on_gpu else 10
    clock, kernels = product.time(1, "pagerank", steps=steps, **job)  # sorting the edges would drown the clock
    others = pagerank_in_torch(targets) if options.peers and options.on_gpu else {}
    work = f"PageRank, {edges:,} edges, {'a few hubs' if skew > 1 else 'even degrees'}, float32"
    note = f"a step, in kernels; {clock - kernels:.2f} s before the first"
    return Row(work, kernels / steps, "us", 0, note, others, "I6 sparse")


def rows(product, options):
    for side in (64, 256):
        yield min_plus(product, options, side)
    for side in (512, 8192 if options.on_gpu else 2048):
        yield sinkhorn(product, options, side)
    yield newton_schulz(product, options, 4096 if options.on_gpu else 1024)
    for skew in (1, 4):
        yield pagerank(product, options, 1 << (26 if options.on_gpu else 22), skew)
    product.drop("D", "cost", "A", "X", "graph")
