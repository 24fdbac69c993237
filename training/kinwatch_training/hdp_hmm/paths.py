"""The beam sampler's inner loop, compiled. It frees the interpreter's lock, so chains can be threads."""

import numba
import numpy as np

from kinwatch.domain.arrays import Bools, Floats, Ints


def draw_path(
    rows: Floats, log_likelihoods: Floats, slices: Floats, begins: Bools, rng: np.random.Generator
) -> Ints:
    """A state for each step, among the paths whose every transition is likelier than its step's slice.

    `rows` is (states + 1, states), with the start row last. `begins` marks each sequence's first step.
    """
    bounds = np.append(np.flatnonzero(begins), len(begins))
    # Of one sequence, so that it stays in the cache.
    filtered = np.empty((np.diff(bounds).max(), rows.shape[1]))
    path, uniforms = np.empty(len(slices), np.int64), rng.random(len(slices))
    _draw_each(rows, np.argsort(-rows, axis=1), log_likelihoods, slices, uniforms, bounds, filtered, path)
    return path


@numba.njit(nogil=True)  # type: ignore[untyped-decorator]
def _draw_each(
    rows: Floats,
    likeliest_first: Ints,
    log_likelihoods: Floats,
    slices: Floats,
    uniforms: Floats,
    bounds: Ints,
    filtered: Floats,
    path: Ints,
) -> None:
    for sequence in range(len(bounds) - 1):
        start, stop = bounds[sequence], bounds[sequence + 1]
        _filter(rows, likeliest_first, log_likelihoods[start:stop], slices[start:stop], filtered)
        _sample_backwards(rows, filtered, slices[start:stop], uniforms[start:stop], path[start:stop])


@numba.njit(nogil=True)  # type: ignore[untyped-decorator]
def _filter(
    rows: Floats, likeliest_first: Ints, log_likelihoods: Floats, slices: Floats, filtered: Floats
) -> None:
    states = rows.shape[1]
    # The states that the last step reached, and this one: as a rule, few of those that are represented.
    origins, reached = np.empty(states, np.int64), np.empty(states, np.int64)
    reached[0], count = states, 1  # the start row
    for step in range(len(slices)):
        origins, reached, origin_count, count = reached, origins, count, 0
        for state in range(states):
            filtered[step, state] = 0.0
        for at in range(origin_count):
            origin = origins[at]
            mass = filtered[step - 1, origin] if step else 1.0
            for rank in range(states):
                target = likeliest_first[origin, rank]
                if rows[origin, target] <= slices[step]:
                    break
                if filtered[step, target] == 0:
                    reached[count] = target
                    count += 1
                filtered[step, target] += mass  # the slice stands in for the transition's probability
        best, total = -np.inf, 0.0
        for at in range(count):
            best = max(best, log_likelihoods[step, reached[at]])
        for at in range(count):
            state = reached[at]
            # The floor keeps the present path alive, so some path always gets through the next slice.
            weight = filtered[step, state] * np.exp(max(log_likelihoods[step, state] - best, -500.0))
            filtered[step, state] = max(weight, 1e-200)
            total += filtered[step, state]
        for at in range(count):
            filtered[step, reached[at]] /= total


@numba.njit(nogil=True)  # type: ignore[untyped-decorator]
def _sample_backwards(rows: Floats, filtered: Floats, slices: Floats, uniforms: Floats, path: Ints) -> None:
    states, last = rows.shape[1], len(path) - 1
    for step in range(last, -1, -1):
        total = 0.0
        for state in range(states):
            if filtered[step, state] > 0:
                if step < last and rows[state, path[step + 1]] <= slices[step + 1]:
                    filtered[step, state] = 0.0
                total += filtered[step, state]
        remaining = uniforms[step] * total
        for state in range(states):
            if filtered[step, state] > 0:
                path[step] = state
                remaining -= filtered[step, state]
                if remaining < 0:
                    break
