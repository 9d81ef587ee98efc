# Made from the table in protocol/ by `./run generate`.
"""A signature and a docstring for each of the daemon's methods."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, TypedDict, TypeVar

from numpy.typing import DTypeLike

from . import inputs as convert
from .inputs import Array, Input, Integer, Number
from .results import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

Answer = TypeVar("Answer")


class JobOptions(TypedDict, total=False):
    """The keywords that every job takes.

    device: auto, gpu (never falls back), cuda:N, cpu, or reference (plain loops) (default: auto)
    timeout: give up after this many seconds, waiting included
    keep: keep the main result in the daemon under this name, and do not return it
    progress: a function that is given `done`, `total` and perhaps `residual` while the job runs
    explain: say how the job was run
    force: pick a kernel and its sizes, as PLAN,KEY=N,...; for tests and tuning
    """

    device: str | None
    timeout: Number | None
    keep: str | None
    progress: Callable[[Result], object] | None
    explain: bool | None
    force: str | None


class Methods(ABC, Generic[Answer]):
    """The daemon's methods. A `Client` answers with results, and its `submit` with futures of them."""

    @abstractmethod
    def _run(self, method: str, parameters: dict[str, Any]) -> Answer: ...

    def argmin(
        self, x: Input, *, skip: Number | Sequence[Number] | Array | None = None, where: str | None = None,
        mask: Input | None = None, axis: Integer | None = None, nan: Literal["skip", "propagate"] | None = None,
        **options: Unpack[JobOptions],
    ) -> Answer:
        """Find the least value and where it is.

        Args:
            x: the array to reduce
            skip: values to leave out
            where: use only the cells that meet this condition on x
            mask: use only the cells where this array is not 0
            axis: reduce along this axis only
            nan: what a NaN does (default: skip)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            index: where the winner is: flat, or along the axis; the lowest in a tie
            value: the winner
            coords: its index on each axis; only without `axis`
            count: cells used
            skipped: cells left out, in all
        """
        return self._run("argmin", {
            "x": convert.as_array(x), "skip": convert.as_list(skip), "where": where, "mask": convert.as_array(mask),
            "axis": axis, "nan": nan, **options,
        })

    def argmax(
        self, x: Input, *, skip: Number | Sequence[Number] | Array | None = None, where: str | None = None,
        mask: Input | None = None, axis: Integer | None = None, nan: Literal["skip", "propagate"] | None = None,
        **options: Unpack[JobOptions],
    ) -> Answer:
        """Find the greatest value and where it is.

        Args:
            x: the array to reduce
            skip: values to leave out
            where: use only the cells that meet this condition on x
            mask: use only the cells where this array is not 0
            axis: reduce along this axis only
            nan: what a NaN does (default: skip)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            index: where the winner is: flat, or along the axis; the lowest in a tie
            value: the winner
            coords: its index on each axis; only without `axis`
            count: cells used
            skipped: cells left out, in all
        """
        return self._run("argmax", {
            "x": convert.as_array(x), "skip": convert.as_list(skip), "where": where, "mask": convert.as_array(mask),
            "axis": axis, "nan": nan, **options,
        })

    def min(
        self, x: Input, *, skip: Number | Sequence[Number] | Array | None = None, where: str | None = None,
        mask: Input | None = None, axis: Integer | None = None, nan: Literal["skip", "propagate"] | None = None,
        **options: Unpack[JobOptions],
    ) -> Answer:
        """Find the least value.

        Args:
            x: the array to reduce
            skip: values to leave out
            where: use only the cells that meet this condition on x
            mask: use only the cells where this array is not 0
            axis: reduce along this axis only
            nan: what a NaN does (default: skip)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: the result
            count: cells used
            skipped: cells left out, in all
        """
        return self._run("min", {
            "x": convert.as_array(x), "skip": convert.as_list(skip), "where": where, "mask": convert.as_array(mask),
            "axis": axis, "nan": nan, **options,
        })

    def max(
        self, x: Input, *, skip: Number | Sequence[Number] | Array | None = None, where: str | None = None,
        mask: Input | None = None, axis: Integer | None = None, nan: Literal["skip", "propagate"] | None = None,
        **options: Unpack[JobOptions],
    ) -> Answer:
        """Find the greatest value.

        Args:
            x: the array to reduce
            skip: values to leave out
            where: use only the cells that meet this condition on x
            mask: use only the cells where this array is not 0
            axis: reduce along this axis only
            nan: what a NaN does (default: skip)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: the result
            count: cells used
            skipped: cells left out, in all
        """
        return self._run("max", {
            "x": convert.as_array(x), "skip": convert.as_list(skip), "where": where, "mask": convert.as_array(mask),
            "axis": axis, "nan": nan, **options,
        })

    def sum(
        self, x: Input, *, skip: Number | Sequence[Number] | Array | None = None, where: str | None = None,
        mask: Input | None = None, axis: Integer | None = None, nan: Literal["skip", "propagate"] | None = None,
        **options: Unpack[JobOptions],
    ) -> Answer:
        """Add the values: integers exactly, floats in float64.

        Args:
            x: the array to reduce
            skip: values to leave out
            where: use only the cells that meet this condition on x
            mask: use only the cells where this array is not 0
            axis: reduce along this axis only
            nan: what a NaN does (default: skip)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: the result
            count: cells used
            skipped: cells left out, in all
        """
        return self._run("sum", {
            "x": convert.as_array(x), "skip": convert.as_list(skip), "where": where, "mask": convert.as_array(mask),
            "axis": axis, "nan": nan, **options,
        })

    def mean(
        self, x: Input, *, skip: Number | Sequence[Number] | Array | None = None, where: str | None = None,
        mask: Input | None = None, axis: Integer | None = None, nan: Literal["skip", "propagate"] | None = None,
        **options: Unpack[JobOptions],
    ) -> Answer:
        """Take the mean.

        Args:
            x: the array to reduce
            skip: values to leave out
            where: use only the cells that meet this condition on x
            mask: use only the cells where this array is not 0
            axis: reduce along this axis only
            nan: what a NaN does (default: skip)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: the result
            count: cells used
            skipped: cells left out, in all
        """
        return self._run("mean", {
            "x": convert.as_array(x), "skip": convert.as_list(skip), "where": where, "mask": convert.as_array(mask),
            "axis": axis, "nan": nan, **options,
        })

    def count(
        self, x: Input, *, skip: Number | Sequence[Number] | Array | None = None, where: str | None = None,
        mask: Input | None = None, axis: Integer | None = None, nan: Literal["skip", "propagate"] | None = None,
        **options: Unpack[JobOptions],
    ) -> Answer:
        """Count the cells that are not left out.

        Args:
            x: the array to reduce
            skip: values to leave out
            where: use only the cells that meet this condition on x
            mask: use only the cells where this array is not 0
            axis: reduce along this axis only
            nan: what a NaN does (default: skip)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: the result
            count: cells used
            skipped: cells left out, in all
        """
        return self._run("count", {
            "x": convert.as_array(x), "skip": convert.as_list(skip), "where": where, "mask": convert.as_array(mask),
            "axis": axis, "nan": nan, **options,
        })

    def stats(
        self, x: Input, *, skip: Number | Sequence[Number] | Array | None = None, where: str | None = None,
        mask: Input | None = None, axis: Integer | None = None, nan: Literal["skip", "propagate"] | None = None,
        **options: Unpack[JobOptions],
    ) -> Answer:
        """Find count, extremes, sum, mean and deviation in one pass.

        Args:
            x: the array to reduce
            skip: values to leave out
            where: use only the cells that meet this condition on x
            mask: use only the cells where this array is not 0
            axis: reduce along this axis only
            nan: what a NaN does (default: skip)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            count: cells used
            skipped: cells left out, in all
            min: the least value
            argmin: its index
            max: the greatest value
            argmax: its index
            sum: the total
            mean: the mean
            std: the population standard deviation
        """
        return self._run("stats", {
            "x": convert.as_array(x), "skip": convert.as_list(skip), "where": where, "mask": convert.as_array(mask),
            "axis": axis, "nan": nan, **options,
        })

    def iterate(
        self, formula: str, *, inputs: Mapping[str, Input] | None = None, dtype: DTypeLike | None = None,
        shape: Integer | Sequence[Integer | None] | None = None, batch: str | Sequence[str] | None = None,
        seed: Integer | None = None, tol: Number | None = None, norm: Literal["max", "l1", "l2"] | None = None,
        relative: bool | None = None, watch: str | Sequence[str] | None = None, until: str | None = None,
        steps: Integer | None = None, start: Integer | None = None, every: Integer | None = None,
        history: bool | None = None, outputs: str | Sequence[str] | None = None, device: str | None = None,
        timeout: Number | None = None, keep: str | None = None, progress: Callable[[Result], object] | None = None,
        explain: bool | None = None, force: str | None = None, **named: Input,
    ) -> Answer:
        """Apply a formula to every cell, step after step.

        Args:
            formula: the statements to run
            inputs: the arrays and numbers that the formula names; those whose names are no parameter's can be keywords
                instead
            dtype: the type of all assigned arrays (default: from the inputs)
            shape: the length of each left-side axis that no input gives
            batch: inputs with one more leading axis; every pair runs, and a+b pairs item by item
            seed: fixes rand() and randn() (default: 0)
            tol: stop after the first step whose change is below this; 0 only measures it
            norm: how a step's change is measured (default: max)
            relative: divide the change by the norm of the new values
            watch: the arrays whose change counts (default: all that carry over)
            until: stop after the first step that leaves this condition on scalars true
            steps: the most steps; required without a stop rule (default: 100000)
            start: t in the first step (default: 0)
            every: records keep the first step and every nth after it (default: 1)
            history: return the residual of each step that records keep; needs tol
            outputs: assigned arrays to return as well
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: what `return` gives, or the one input that is assigned
            arrays: those named in `outputs`
            steps: steps run
            converged: whether the stop rule was met
            residual: the last step's change; only with `tol`
            history: the residual of each step that records keep; only if asked for
        """
        return self._run("iterate", convert.with_inputs({
            "formula": formula, "inputs": inputs, "dtype": dtype, "shape": convert.as_list(shape),
            "batch": convert.as_list(batch), "seed": seed, "tol": tol, "norm": norm, "relative": relative,
            "watch": convert.as_list(watch), "until": until, "steps": steps, "start": start, "every": every,
            "history": history, "outputs": convert.as_list(outputs), "device": device, "timeout": timeout,
            "keep": keep, "progress": progress, "explain": explain, "force": force,
        }, named))

    def solve(
        self, A: Input, b: Input, *, method: Literal["jacobi", "cg"] | None = None, tol: Number | None = None,
        steps: Integer | None = None, dtype: DTypeLike | None = None, **options: Unpack[JobOptions],
    ) -> Answer:
        """Solve Ax = b by iteration.

        Args:
            A: a square matrix, dense or sparse
            b: the right side
            method: Jacobi, for a dominant diagonal; or conjugate gradients, for a symmetric positive definite A
                (default: jacobi)
            tol: stop once the length of b - Ax over that of b is below this (default: 1e-9, or 1e-5 in float32)
            steps: the most steps (default: 100000)
            dtype: the type to work in (default: from the inputs)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: x
            steps: steps run
            converged: whether `tol` was met
            residual: the length of b - Ax over that of b
        """
        return self._run("solve", {
            "A": convert.as_array(A), "b": convert.as_array(b), "method": method, "tol": tol, "steps": steps,
            "dtype": dtype, **options,
        })

    def pagerank(
        self, graph: Input, *, damping: Number | None = None, weighted: bool | None = None,
        personal: Input | None = None, tol: Number | None = None, steps: Integer | None = None,
        dtype: DTypeLike | None = None, **options: Unpack[JobOptions],
    ) -> Answer:
        """Rank the nodes of a graph.

        Args:
            graph: a square matrix, dense or sparse; entry i,j is an edge from i to j
            damping: the chance of following an edge rather than jumping (default: 0.85)
            weighted: follow edges in proportion to their entries
            personal: a weight for each node, by which jumps land (default: all alike)
            tol: stop once a step's summed change is below this (default: 1e-9, or 1e-5 in float32)
            steps: the most steps (default: 100000)
            dtype: the type to work in (default: from the inputs)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: each node's rank; they add up to 1
            steps: steps run
            converged: whether `tol` was met
            residual: the last step's summed change
        """
        return self._run("pagerank", {
            "graph": convert.as_array(graph), "damping": damping, "weighted": weighted,
            "personal": convert.as_array(personal), "tol": tol, "steps": steps, "dtype": dtype, **options,
        })

    def sinkhorn(
        self, cost: Input, *, epsilon: Number, a: Input | None = None, b: Input | None = None,
        plan: bool | None = None, tol: Number | None = None, steps: Integer | None = None,
        dtype: DTypeLike | None = None, **options: Unpack[JobOptions],
    ) -> Answer:
        """Find an entropic optimal transport.

        Args:
            cost: of moving a unit from each row to each column; inf forbids it
            epsilon: the weight of the entropy, in the units of cost
            a: the mass of each row (default: all alike, adding up to 1)
            b: the mass of each column (default: all alike, adding up to 1)
            plan: also return the plan
            tol: stop once the marginals' summed error, as a share of all mass, is below this (default: 1e-9, or 1e-5 in
                float32)
            steps: the most steps (default: 100000)
            dtype: the type to work in (default: from the inputs)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: the cost of the plan, without the entropy
            plan: with `plan`: the mass moved, exp((f[i] + g[j] - cost[i,j]) / epsilon)
            f: the potential of each row
            g: the potential of each column
            steps: steps run
            converged: whether `tol` was met
            residual: the marginals' summed error, as a share of all mass
        """
        return self._run("sinkhorn", {
            "cost": convert.as_array(cost), "epsilon": epsilon, "a": convert.as_array(a), "b": convert.as_array(b),
            "plan": plan, "tol": tol, "steps": steps, "dtype": dtype, **options,
        })

    def wavefront(
        self, formula: str, *, inputs: Mapping[str, Input] | None = None, dtype: DTypeLike | None = None,
        shape: Integer | Sequence[Integer | None] | None = None, batch: str | Sequence[str] | None = None,
        seed: Integer | None = None, window: Integer | None = None, top: Integer | None = None,
        largest: bool | None = None, path: bool | None = None, device: str | None = None,
        timeout: Number | None = None, keep: str | None = None, progress: Callable[[Result], object] | None = None,
        explain: bool | None = None, force: str | None = None, **named: Input,
    ) -> Answer:
        """Fill a table in which each cell needs earlier cells.

        Args:
            formula: the statements to run
            inputs: the arrays and numbers that the formula names; those whose names are no parameter's can be keywords
                instead
            dtype: the type of all assigned arrays (default: from the inputs)
            shape: the length of each left-side axis that no input gives
            batch: inputs with one more leading axis; every pair runs, and a+b pairs item by item
            seed: fixes rand() and randn() (default: 0)
            window: compute only the cells with |i-j| up to this
            top: return only this many least values along the last batch axis
            largest: `top` picks the greatest values
            path: also return the cells that lead to the returned one
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: what `return` gives, or the table's last cell
            index: with `top`: which items of the batch these are
            coords: the winning cell, where `return` is a min or max over cells
            path: with `path`: the cells, first to last
        """
        return self._run("wavefront", convert.with_inputs({
            "formula": formula, "inputs": inputs, "dtype": dtype, "shape": convert.as_list(shape),
            "batch": convert.as_list(batch), "seed": seed, "window": window, "top": top, "largest": largest,
            "path": path, "device": device, "timeout": timeout, "keep": keep, "progress": progress, "explain": explain,
            "force": force,
        }, named))

    def dtw(
        self, x: Input, y: Input | None = None, *, window: Integer | None = None,
        cost: Literal["squared", "absolute"] | None = None, znorm: bool | None = None, subsequence: bool | None = None,
        path: bool | None = None, top: Integer | None = None, pairs: Literal["all", "zip"] | None = None,
        **options: Unpack[JobOptions],
    ) -> Answer:
        """Compare series by dynamic time warping.

        Args:
            x: a series, or one in each row
            y: the series to compare with (default: x)
            window: how many cells a path may stray from the diagonal
            cost: the root of the summed squares, or the sum of absolute differences (default: squared)
            znorm: first scale each whole series to mean 0 and deviation 1
            subsequence: match x with the best stretch of y
            path: also return the warping path
            top: return only this many nearest partners of each series
            pairs: every row with every row, or row by row (default: all)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: the distance; inf where no path fits the window
            index: with `top`: the partners' rows, nearest first
            start: with `subsequence`: where the best stretch of y starts; -1 if there is none
            end: with `subsequence`: the position just after it
            path: with `path`: the matched positions, first to last
        """
        return self._run("dtw", {
            "x": convert.as_array(x), "y": convert.as_array(y), "window": window, "cost": cost, "znorm": znorm,
            "subsequence": subsequence, "path": path, "top": top, "pairs": pairs, **options,
        })

    def edit(
        self, a: Input, b: Input | None = None, *, top: Integer | None = None,
        pairs: Literal["all", "zip"] | None = None, path: bool | None = None, **options: Unpack[JobOptions],
    ) -> Answer:
        """Count the edits between sequences (Levenshtein distance).

        Args:
            a: a sequence, or one in each row
            b: the sequences to compare with (default: a)
            top: return only this many best partners of each sequence
            pairs: every row with every row, or row by row (default: all)
            path: also return the alignment
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: the fewest insertions, deletions and substitutions
            index: with `top`: the partners' rows, best first
            cigar: with `path`: runs of = (same), X (differs), I (only in a) and D (only in b)
            path: with `path`: the positions that = and X pair up
        """
        return self._run("edit", {
            "a": convert.as_array(a), "b": convert.as_array(b), "top": top, "pairs": pairs, "path": path, **options,
        })

    def lcs(
        self, a: Input, b: Input | None = None, *, top: Integer | None = None,
        pairs: Literal["all", "zip"] | None = None, path: bool | None = None, **options: Unpack[JobOptions],
    ) -> Answer:
        """Find the longest common subsequence.

        Args:
            a: a sequence, or one in each row
            b: the sequences to compare with (default: a)
            top: return only this many best partners of each sequence
            pairs: every row with every row, or row by row (default: all)
            path: also return the alignment
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: the length of the longest common subsequence
            index: with `top`: the partners' rows, best first
            cigar: with `path`: runs of = (same), X (differs), I (only in a) and D (only in b)
            path: with `path`: the positions of the common letters
        """
        return self._run("lcs", {
            "a": convert.as_array(a), "b": convert.as_array(b), "top": top, "pairs": pairs, "path": path, **options,
        })

    def align(
        self, a: Input, b: Input | None = None, *, top: Integer | None = None,
        pairs: Literal["all", "zip"] | None = None, path: bool | None = None,
        mode: Literal["local", "global", "semiglobal"] | None = None, matrix: str | None = None,
        match: Integer | None = None, mismatch: Integer | None = None, gap_open: Integer | None = None,
        gap_extend: Integer | None = None, **options: Unpack[JobOptions],
    ) -> Answer:
        """Align sequences, with affine gap costs.

        Args:
            a: a sequence, or one in each row
            b: the sequences to compare with (default: a)
            top: return only this many best partners of each sequence
            pairs: every row with every row, or row by row (default: all)
            path: also return the alignment
            mode: the best stretches, the whole of both, or the whole with free end gaps (default: local)
            matrix: blosum45, 50, 62, 80 or 90; pam30, 70 or 250; or the text of an NCBI matrix file (default: blosum62)
            match: in place of a matrix: the score of two equal letters
            mismatch: the score of two unequal letters, with its sign
            gap_open: the cost of a gap's first letter (default: 11)
            gap_extend: the cost of each further letter of a gap (default: 1)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            value: the score
            index: with `top`: the partners' rows, best first
            cigar: with `path`: runs of = (same), X (differs), I (only in a) and D (only in b)
            start: with `path`: where the alignment starts, in a and in b
            end: with `path`: the positions just after it
        """
        return self._run("align", {
            "a": convert.as_array(a), "b": convert.as_array(b), "top": top, "pairs": pairs, "path": path, "mode": mode,
            "matrix": matrix, "match": match, "mismatch": mismatch, "gap_open": gap_open, "gap_extend": gap_extend,
            **options,
        })

    def fdtd(
        self, *, shape: Integer | Sequence[Integer | None] | None = None, eps: Input | None = None,
        mu: Input | None = None, sigma: Input | None = None, steps: Integer | None = None,
        courant: Number | None = None, walls: str | Sequence[str] | None = None,
        pml: Integer | Sequence[Integer | None] | None = None,
        sources: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        probes: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        outputs: str | Sequence[str] | None = None,
        snapshots: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        fourier: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None, dtype: DTypeLike | None = None,
        **options: Unpack[JobOptions],
    ) -> Answer:
        """Simulate electromagnetic waves on a Yee grid.

        Args:
            shape: the cells along each of one to three axes (default: that of the materials)
            eps: the relative permittivity (default: 1)
            mu: the relative permeability (default: 1)
            sigma: the conductivity; inf is a perfect conductor (default: 0)
            steps: how many to run; required
            courant: the time step: cells that light crosses in it, in a vacuum (default: 0.5)
            walls: pml, conducting or periodic: for all axes, or for each (default: pml)
            pml: absorbing cells at each end, inside the shape: for all axes, or for each (default: 10)
            sources: each has `kind` (point, with `at`; or plane, with `box` and `direction`), `pulse`, `field` and
                `amplitude`
            probes: each has `at` and `field`
            outputs: fields to return as they are at the end, of ex, ey, ez, hx, hy and hz
            snapshots: one map: a copy of `field` is taken after `every` so many steps
            fourier: one map: `field` is transformed at `frequencies`, in cycles a step
            dtype: the type to work in (default: from the materials)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            probes: a row for each step, and a column for each probe
            arrays: the fields in `outputs`, by name
            snapshots: with `snapshots`: the copies, one after another
            fourier: with `fourier`: for each frequency and cell, the real and the imaginary part
            steps: steps run
        """
        return self._run("fdtd", {
            "shape": convert.as_list(shape), "eps": convert.as_number_or_array(eps),
            "mu": convert.as_number_or_array(mu), "sigma": convert.as_number_or_array(sigma), "steps": steps,
            "courant": courant, "walls": convert.as_list(walls), "pml": convert.as_list(pml),
            "sources": convert.as_maps(sources), "probes": convert.as_maps(probes),
            "outputs": convert.as_list(outputs), "snapshots": convert.as_maps(snapshots),
            "fourier": convert.as_maps(fourier), "dtype": dtype, **options,
        })

    def kernel(
        self, source: str, *arguments: Input, entry: str | None = None,
        grid: Integer | Sequence[Integer | None] | None = None,
        block: Integer | Sequence[Integer | None] | None = None, shared: Integer | None = None,
        sanitize: bool | None = None, repeat: Integer | None = None, **options: Unpack[JobOptions],
    ) -> Answer:
        """Run your own CUDA kernel, and explain how it fails.

        Args:
            source: CUDA C++ with no host code; the command also takes a file
            arguments: an array for each pointer, and a number or 0-d array for each other parameter
            entry: the kernel's name, such as fill or fill<float> (default: the only one)
            grid: blocks along x, y and z (default: 1)
            block: threads of a block along x, y and z (default: 1)
            shared: bytes of dynamic shared memory for a block (default: 0)
            sanitize: run again under compute-sanitizer, to find stray accesses, races and divergent barriers
            repeat: run this many times from the same arguments, and say whether the runs differ (default: 1)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            arrays: a list: the array arguments afterwards
            output: what the kernel printed
            warnings: the compiler's, if any
            occupancy: as the method of that name gives it
            repeat: with `repeat`: runs, how many differ from the first, and the argument, index and values of the first
                difference
            sanitizer: with `sanitize`: whether it ran, or its problem; and findings, each with kind, message, line,
                thread, block and address
        """
        return self._run("kernel", {
            "source": source, "arguments": convert.as_arguments(arguments), "entry": entry,
            "grid": convert.as_list(grid), "block": convert.as_list(block), "shared": shared, "sanitize": sanitize,
            "repeat": repeat, **options,
        })

    def occupancy(
        self, source: str | None = None, *, entry: str | None = None, block: Integer | Sequence[Integer | None],
        blocks: Integer | Sequence[Integer | None] | None = None, registers: Integer | None = None,
        shared: Integer | None = None, arch: str | None = None, sms: Integer | None = None,
        **options: Unpack[JobOptions],
    ) -> Answer:
        """Say how many blocks of a kernel run at once, and why.

        Args:
            source: CUDA C++, from which the registers and static shared memory are taken
            entry: the kernel's name, such as fill or fill<float> (default: the only one)
            block: threads in a block
            blocks: blocks in the grid (default: as many as are resident)
            registers: of a thread (default: too few to matter)
            shared: bytes of shared memory for a block; with `source`, the dynamic part (default: 0)
            arch: a GPU that need not be here: sm_20 to sm_121 (default: the device's)
            sms: its multiprocessors (default: the device's; 1 with `arch`)
            Others, such as device and timeout: see `JobOptions`

        Returns:
            resident: blocks that run at once on the whole GPU
            per_sm: blocks that a multiprocessor holds; 0 if one does not fit
            waiting: blocks that start only when others end
            waves: how many times the GPU is filled
            limit: what sets per_sm: threads, blocks, registers, shared or barriers
            limits: the blocks that each of those would allow
            warp_share: the share of a multiprocessor's warps that those blocks take
            registers: of a thread
            shared: bytes for a block
            gpu: its arch, generation and sms, and the threads, blocks, registers and shared bytes of a multiprocessor
        """
        return self._run("occupancy", {
            "source": source, "entry": entry, "block": convert.as_list(block), "blocks": convert.as_list(blocks),
            "registers": registers, "shared": shared, "arch": arch, "sms": sms, **options,
        })

    def doctor(self, **options: Unpack[JobOptions]) -> Answer:
        """Check the socket, driver, toolkit and cache, and say what to mend.

        Args:
            Others, such as device and timeout: see `JobOptions`

        Returns:
            healthy: false if any check failed
            checks: each with name, state (ok, warning or failed) and finding
        """
        return self._run("doctor", {**options})

    def put(self, name: str, x: Input) -> Answer:
        """Keep an array in the daemon, for later jobs to name.

        Args:
            name: the name to keep it under; an earlier array is replaced
            x: the array to keep

        Returns:
            name: the array's name
            bytes: its size
        """
        return self._run("put", {"name": name, "x": convert.as_array(x)})

    def get(self, name: str) -> Answer:
        """Fetch a kept array.

        Args:
            name: the kept array's name

        Returns:
            value: the array
        """
        return self._run("get", {"name": name})

    def drop(self, name: str) -> Answer:
        """Forget a kept array.

        Args:
            name: the kept array's name

        Returns:
            name: the array's name
            bytes: its size
        """
        return self._run("drop", {"name": name})

    def list(self) -> Answer:
        """List your kept arrays.

        Returns:
            arrays: each with name, form, dtype, shape and bytes
            bytes: their size in all
            limit: the most bytes that one user may keep
        """
        return self._run("list", {})

    def status(self) -> Answer:
        """Show the state of the daemon and its workers.

        Returns:
            ready: whether the worker for the default device is up
            version: the daemon's version
            pid: its process id
            device: where a job runs unless it asks otherwise
            fallback: why that is the CPU, if a GPU was looked for
            queued: jobs waiting
            running: jobs in workers
            workers: each with pid, device, state, restarts, running; perhaps problem, and the pid of a spare
        """
        return self._run("status", {})

    def devices(self) -> Answer:
        """Describe the devices that can run jobs.

        Returns:
            devices: each with device and state, and its name and sizes or its problem
        """
        return self._run("devices", {})

    def jobs(self) -> Answer:
        """List your waiting and running jobs.

        Returns:
            jobs: each with job, method, state, device and seconds, and done and total if known
        """
        return self._run("jobs", {})

    def cancel(self, job: Integer | None = None) -> Answer:
        """Stop one of your jobs.

        Args:
            job: a job's number, from `jobs`

        Returns:
            cancelled: false if there is no such job, or it has ended
        """
        return self._run("cancel", {"job": job})

    def metrics(self) -> Answer:
        """Count jobs, their times and memory, for Prometheus.

        Returns:
            text: the metrics, in Prometheus's text format
        """
        return self._run("metrics", {})

    def methods(self) -> Answer:
        """Describe every method.

        Returns:
            methods: each with name, help, example, parameters and results
        """
        return self._run("methods", {})
