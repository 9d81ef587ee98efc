"""With no GPU: argmin, time warping and Jacobi on a daemon of the CPU, beside peers on the same cores."""

from argparse import Namespace
from dataclasses import replace

import iterations
import numpy as np
import reductions
import turns
import wavefronts
from product import Product


def rows(product, options):
    options = Namespace(on_gpu=False, peers=options.peers)
    x, u = reductions.costs(4096**2), np.random.default_rng(1).random((4096, 4096), "f4")
    with Product(product.programs, "cpu") as cpu:
        cpu.keep(x, flat=x.shape)
        cpu.keep(u, u=u.shape)
        turns.quiet()
        for goal, row in (
            ("C1 argmin", reductions.from_c(cpu, options, x, reductions.least(x))),
            ("C1 warping", wavefronts.many_pairs(cpu, options, 256, 256, "f4")),
            ("C1 Jacobi", iterations.jacobi(cpu, options, u, False)),
        ):
            yield replace(row, work="no GPU: " + row.work, goal=goal)
