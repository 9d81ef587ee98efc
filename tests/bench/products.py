"""Rules whose steps are large products, beside the same loops over cuBLAS and cuSPARSE in PyTorch."""

import warnings

import numpy as np
from folds import race
from peers import peer
from product import kept
from report import Row

NEWTON_SCHULZ = (
    "T[i,j] = sum(A[i,k] * X[k,j] for k); X[i,j] = 2*X[i,j] - sum(X[i,k] * T[k,j] for k); return X[1,j]"
)


def torch_loop(torch, step, state):
    """A rival for `race`."""

    def run(steps):
        now = state
        for _ in range(steps):
            now = step(now)
        torch.cuda.synchronize()

    run(2)
    return run


@peer("PyTorch")
def newton_schulz_in_torch(torch, matrix, start):
    a, x = (torch.from_numpy(array).cuda() for array in (matrix, start))
    return torch_loop(torch, lambda x: 2 * x - x @ (a @ x), x)


def newton_schulz(product, options, side):
    matrix = (np.random.default_rng(1).random((side, side), "f4") - 0.5) / side**0.5 + np.eye(side, dtype="f4")
    start = np.ascontiguousarray(matrix.T / 4)
    product.keep(matrix, A=matrix.shape)
    product.keep(start, X=start.shape)
    job = dict(formula=NEWTON_SCHULZ, inputs={"A": kept("A"), "X": kept("X")})
    row = product.job("iterate", steps=12, **job)["value"]
    np.testing.assert_allclose(row @ matrix, np.arange(side) == 1, atol=2e-5)  # TF32 would miss this
    rivals = newton_schulz_in_torch(matrix, start) if options.peers and options.on_gpu else {}
    seconds, others = race(product, 24 if options.on_gpu else 3, "iterate", job, rivals)
    return Row(f"Newton-Schulz, {side:,}^2, float32", seconds, "ms", 0, "a step", others, "I6 dense")


def random_graph(nodes, degree, has_hubs):
    """Each node links once into each of `degree` groups of the nodes; with hubs, mostly to a group's first."""
    group = nodes // degree
    places = np.random.default_rng(1).random((nodes, degree), "f4")
    for _ in range(2 * has_hubs):
        places *= places
    places *= np.float32(group)
    targets = places.astype("i4")
    targets += np.arange(0, nodes, group, dtype="i4")
    return targets


@peer("PyTorch")
def pagerank_in_torch(torch, targets):
    nodes, degree = targets.shape
    into, order = torch.from_numpy(targets).cuda().ravel().sort(stable=True)
    starts = torch.searchsorted(into, torch.arange(nodes + 1, device="cuda", dtype=into.dtype)).int()
    shares = torch.full(into.shape, 1 / degree, device="cuda")
    warnings.filterwarnings("ignore", "Sparse")  # that it is in beta, and unchecked
    links = torch.sparse_csr_tensor(starts, (order // degree).int(), shares, (nodes, nodes))
    dangling = torch.zeros(nodes, device="cuda")

    def step(state):
        new = 0.85 * (links @ state[0]) + (0.85 * (dangling @ state[0]) + 0.15) / nodes
        return new, (new - state[0]).abs().sum()  # left on the device, and never tested

    return torch_loop(torch, step, (torch.full((nodes,), 1 / nodes, device="cuda"), None))


def keep_graph(product, targets):
    nodes, degree = targets.shape
    parts = {
        "indptr": np.arange(nodes + 1, dtype="i4") * degree,
        "indices": targets.ravel(),
        "values": np.ones(targets.size, "f4"),
    }
    product.keep_sparse("graph", (nodes, nodes), parts)


def check_pagerank(product, targets):
    """One step from unequal ranks shows who links to whom: here for the last group, and in sum for all."""
    nodes, degree = targets.shape
    group, ranks = nodes // degree, np.random.default_rng(2).random(nodes, "f4")
    product.keep(ranks, ranks=ranks.shape)
    ranks = ranks / ranks.sum(dtype="f8")
    expected = 0.85 / degree * np.bincount(targets[:, -1] % group, ranks, group) + 0.15 * ranks[-group:]
    found = product.job("pagerank", graph=kept("graph"), personal=kept("ranks"), steps=1)["value"]
    np.testing.assert_allclose(np.r_[found[-group:], found.sum(dtype="f8")], np.r_[expected, 1], rtol=1e-5)


def pagerank(product, options, edges, has_hubs):
    targets = random_graph(edges // 16, 16, has_hubs)
    keep_graph(product, targets)
    check_pagerank(product, targets)
    rivals = pagerank_in_torch(targets) if options.peers and options.on_gpu else {}
    job = dict(graph=kept("graph"), tol=0)
    seconds, others = race(product, 250 if options.on_gpu else 10, "pagerank", job, rivals)
    work = f"PageRank, {edges:,} edges, {'a few hubs' if has_hubs else 'even degrees'}, float32"
    return Row(work, seconds, "us", 0, "a step", others, "I6 sparse")


def rows(product, options):
    yield newton_schulz(product, options, 4096 if options.on_gpu else 1024)
    for has_hubs in (False, True):
        yield pagerank(product, options, 1 << (26 if options.on_gpu else 22), has_hubs)
    product.drop("A", "X", "graph", "ranks")
