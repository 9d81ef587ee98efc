"""Other stencils, each checked against the same rule on whole arrays, which is also the peer."""

import itertools
from typing import Any, Callable, Iterator, NamedTuple

import numpy as np
import peers
from product import kept, median_seconds
from report import Row

CHECKED_STEPS = 9
WEIGHTS = {1: 0.1, 2: 0.05, 3: 0.03, 4: 0.02}


class Stencil(NamedTuple):
    name: str
    formula: str
    rule: Callable  # from a reader for each array, to the new values of those that are assigned
    arrays: str = "u"
    rim: int = 1  # 0 where the edges wrap
    extra: int = 0  # columns beyond the usual


def cross(u: Callable, r: int = 1) -> Any:
    return u(-r, 0) + u(r, 0) + u(0, -r) + u(0, r)


def gray_scott(u: Callable, v: Callable) -> list:
    a, b = u(0, 0), v(0, 0)
    return [
        a + 0.16 * (cross(u) - 4 * a) - a * b * b + 0.035 * (1 - a),
        b + 0.08 * (cross(v) - 4 * b) + a * b * b - 0.1 * b,
    ]


def around(name: str, r: int = 1) -> str:
    return f"({name}[i-{r},j] + {name}[i+{r},j] + {name}[i,j-{r}] + {name}[i,j+{r}])"


def lattice_boltzmann() -> Stencil:
    """D2Q9, relaxed halfway in each step, with an array for each direction."""
    moves = dict(zip("uabcdefgh", itertools.product((0, 1, -1), repeat=2)))
    weights = {name: 4 ** (2 - abs(x) - abs(y)) / 36 for name, (x, y) in moves.items()}

    def rule(*arrays: Callable) -> list:
        came = {name: array(-x, -y) for array, (name, (x, y)) in zip(arrays, moves.items())}
        rho = sum(came.values())
        vx, vy = (sum(move[axis] * came[name] for name, move in moves.items()) / rho for axis in (0, 1))
        along = {name: x * vx + y * vy for name, (x, y) in moves.items()}
        rest = 1 - 1.5 * (vx**2 + vy**2)
        return [(came[n] + weights[n] * rho * (rest + 3 * v + 4.5 * v**2)) / 2 for n, v in along.items()]

    formula = f"edge {', '.join(moves)} = wrap\n"
    formula += "".join(f"let p{name} = {name}[i-({x}),j-({y})]\n" for name, (x, y) in moves.items())
    formula += """let rho = pu + pa + pb + pc + pd + pe + pf + pg + ph
let vx = (pc + pd + pe - pf - pg - ph) / rho; let vy = (pa + pd + pg - pb - pe - ph) / rho
let relax(p, w, v) = (p + w * rho * (1 - 1.5 * (vx^2 + vy^2) + 3 * v + 4.5 * v^2)) / 2
"""
    formula += ", ".join(f"{name}[i,j]" for name in moves) + " = "
    formula += ", ".join(f"relax(p{n}, {weights[n]}, {x} * vx + {y} * vy)" for n, (x, y) in moves.items())
    return Stencil("Lattice Boltzmann", formula, rule, "".join(moves), rim=0)


STENCILS = [
    Stencil(
        "9-point",
        f"u[i,j] = (4 * {around('u')} + u[i-1,j-1] + u[i-1,j+1] + u[i+1,j-1] + u[i+1,j+1]) / 20",
        lambda u: [(4 * cross(u) + u(-1, -1) + u(-1, 1) + u(1, -1) + u(1, 1)) / 20],
    ),
    Stencil(
        "Radius 4",
        "u[i,j] = 0.2 * u[i,j]" + "".join(f" + {w} * {around('u', r)}" for r, w in WEIGHTS.items()),
        lambda u: [0.2 * u(0, 0) + sum(w * cross(u, r) for r, w in WEIGHTS.items())],
        rim=4,
    ),
    Stencil(
        "Variable coefficients",
        f"u[i,j] = u[i,j] + c[i,j] * ({around('u')} - 4 * u[i,j])",
        lambda u, c: [u(0, 0) + c(0, 0) * (cross(u) - 4 * u(0, 0))],
        "uc",
    ),
    Stencil(
        "Gray-Scott",
        "edge u, v = wrap; let r = u[i,j] * v[i,j]^2\n"
        f"u[i,j], v[i,j] = (u[i,j] + 0.16 * ({around('u')} - 4 * u[i,j]) - r + 0.035 * (1 - u[i,j])), "
        f"(v[i,j] + 0.08 * ({around('v')} - 4 * v[i,j]) + r - 0.1 * v[i,j])",
        gray_scott,
        "uv",
        rim=0,
    ),
    Stencil("Jacobi, odd size", f"u[i,j] = {around('u')} / 4", lambda u: [cross(u) / 4], extra=1),
    Stencil("Jacobi, wrapped", f"edge u = wrap; u[i,j] = {around('u')} / 4", lambda u: [cross(u) / 4], rim=0),
    Stencil(
        "3 x 3 window as a fold",
        "edge u = wrap; u[i,j] = sum((2 + a) / 18 * u[i+a,j+b] for a in range(-1, 2), b in range(-1, 2))",
        lambda u: [sum((2 + a) / 18 * u(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1))],
        rim=0,
    ),
    lattice_boltzmann(),
]


def step(xp: Any, stencil: Stencil, arrays: list) -> list:
    """With NumPy or jax.numpy as xp."""
    r, (rows, columns) = stencil.rim, arrays[0].shape

    def reader(a: Any) -> Callable:
        if r == 0:
            return lambda i, j: xp.roll(a, (-i, -j), (0, 1))
        return lambda i, j: a[r + i : rows - r + i, r + j : columns - r + j]

    news, inner = stencil.rule(*map(reader, arrays)), (slice(r, rows - r), slice(r, columns - r))
    arrays = list(arrays)
    for k, new in enumerate(news):
        if xp is np:
            arrays[k] = arrays[k].copy()
            arrays[k][inner] = new
        else:
            arrays[k] = arrays[k].at[inner].set(new)
    return arrays


def check(product: Any, stencil: Stencil, job: dict, start: np.ndarray) -> None:
    """Only the rows near the one that is returned can reach it."""
    arrays = [start[: 41 + 4 * CHECKED_STEPS]] * len(stencil.arrays)
    for _ in range(CHECKED_STEPS):
        arrays = step(np, stencil, arrays)
    got = product.job("iterate", steps=CHECKED_STEPS, **job)["value"]
    np.testing.assert_allclose(got, arrays[0][40], rtol=1e-5, equal_nan=False)


def peer(stencil: Stencil, start: np.ndarray, on_gpu: bool) -> dict[str, float]:
    if not on_gpu:
        return {"NumPy": median_seconds(lambda: step(np, stencil, [start] * len(stencil.arrays)), 3)}
    return peers.jax_loop(lambda jax, a, _: step(jax.numpy, stencil, a), [start] * len(stencil.arrays), 40)


def rows(product: Any, options: Any) -> Iterator[Row]:
    side = 8192 if options.on_gpu else 2048
    cells = np.random.default_rng(1).random(side * (side + 1), "f4") / 4
    for stencil in STENCILS:
        start = cells[: side * (side + stencil.extra)].reshape(side, -1)
        product.keep(start, u=start.shape)
        inputs = dict.fromkeys(stencil.arrays, kept("u"))
        job = dict(formula=stencil.formula + "; return u[40,j]", inputs=inputs)
        check(product, stencil, job, start)
        seconds = product.seconds_a_step("iterate", **job)
        others = peer(stencil, start, options.on_gpu) if options.peers else {}
        work = f"{stencil.name}, {side:,} x {start.shape[1]:,}"
        yield Row(work, seconds, "G cells/s", start.size, "", others)
    product.drop("u")
