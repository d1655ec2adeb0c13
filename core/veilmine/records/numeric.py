"""Perturbs measurements: a row for each patient, in standard deviations from each column's mean."""

import math
from collections.abc import Sequence

import numpy as np

from veilmine.arrays import Floats, Ints
from veilmine.errors import LimitError
from veilmine.records.baskets import shuffled
from veilmine.records.options import Method, PerturbOptions, require

MAX_SCALED_ROWS = 2000
_SCALING_STEPS, _LEAST_GAIN = 50, 1e-6
_NEIGHBOURHOOD = 1024
_CELLS_A_BIN, _MOST_STEPS = 10, 1000


def perturb(data: Floats, options: PerturbOptions, random: np.random.Generator) -> list[Floats]:
    """One copy; or, for several trust levels, one for each, least noise first."""
    match options.method:
        case Method.ADDITIVE if options.uniform:
            return [data + random.uniform(-1, 1, data.shape) * math.sqrt(3) * options.noise[0]]
        case Method.ADDITIVE:
            return [data + random.normal(0, options.noise[0], data.shape)]
        case Method.MULTILEVEL:
            return trust_levels(data, sorted(options.noise), random)
        case Method.SVD | Method.SSVD:
            return [low_rank(data, options.rank, options.drop)]
        case Method.MDS:
            return [scale_by_ranks(data, options.rank, random)]
        case Method.CONDENSATION:
            return [condense(data, options.k, random)]
    return [swap(data, options.window, random)]


def trust_levels(data: Floats, levels: Sequence[float], random: np.random.Generator) -> list[Floats]:
    """Each copy is the one before plus fresh noise, so it tells nothing that the one before does not.

    The noise is shaped like the data, which leaves a spectral filter no quiet direction to use.
    """
    variances, axes = np.linalg.eigh(data.T @ data / len(data))
    shape = (axes * np.sqrt(np.maximum(variances, 0))).T
    copies = [data]
    for added in np.diff(np.square([0, *levels])):
        copies.append(copies[-1] + math.sqrt(added) * random.standard_normal(data.shape) @ shape)
    return copies[1:]


def low_rank(data: Floats, rank: int, drop: float) -> Floats:
    """`drop` is the share of the entries of each factor, the smallest, that become zero."""
    require(rank < data.shape[1], f"--rank must be below the number of columns, which is {data.shape[1]}.")
    left, values, right = np.linalg.svd(data, full_matrices=False)
    left, right = (
        np.where(np.abs(factor) < np.quantile(np.abs(factor), drop), 0, factor)
        for factor in (left[:, :rank], right[:rank])
    )
    approximation: Floats = left * values[:rank] @ right
    return approximation


def scale_by_ranks(data: Floats, rank: int, random: np.random.Generator) -> Floats:
    """Fewer coordinates, which keep the order of the distances between rows."""
    require(rank < data.shape[1], f"--rank must be below the number of columns, which is {data.shape[1]}.")
    if len(data) > MAX_SCALED_ROWS:
        raise LimitError(
            f"--method mds compares every pair of rows, and takes at most {MAX_SCALED_ROWS:,}. Use a sample."
        )
    points = _smacof(data, rank)
    # A secret turn, or the coordinates would lie along the data's principal axes.
    turned: Floats = points @ np.linalg.qr(random.standard_normal((rank, rank)))[0] / points.std()
    return turned


def _smacof(data: Floats, rank: int) -> Floats:
    """From the principal axes: fit rising targets to the distances, and move the points towards those.

    The pairs are put in order once. scikit-learn does that at every step, which takes most of its time.
    """
    from scipy.optimize import isotonic_regression
    from scipy.spatial.distance import pdist, squareform

    _, ranks, ties = np.unique(pdist(data), return_inverse=True, return_counts=True)
    points: Floats = data @ np.linalg.svd(data, full_matrices=False)[2][:rank].T
    stress = math.inf
    for _ in range(_SCALING_STEPS):
        distances = pdist(points)
        targets = isotonic_regression(np.bincount(ranks, distances) / ties, weights=ties).x[ranks]
        before, stress = stress, 1 - (targets @ targets) / (distances @ distances)
        if before - stress < _LEAST_GAIN:
            break
        pulls = squareform(targets / np.maximum(distances, 1e-12))
        points = pulls.sum(axis=1, keepdims=True) * points - pulls @ points
        points /= points.std()
    return points


def condense(data: Floats, k: int, random: np.random.Generator) -> Floats:
    """Replaces each group of k or more neighbours by rows drawn to have its mean and covariance."""
    require(k <= len(data), f"--k {k} is impossible with so few rows. Lower it.")
    groups = neighbour_groups(data, k, random)
    sizes, drawn = np.bincount(groups), np.empty_like(data)
    order = np.argsort(groups, kind="stable")
    for size in np.unique(sizes):
        rows = order[sizes[groups[order]] == size].reshape(-1, size)
        means = data[rows].mean(axis=1, keepdims=True)
        offsets = data[rows] - means
        variances, axes = np.linalg.eigh(offsets.mT @ offsets / size)
        steps = random.uniform(-1, 1, offsets.shape) * np.sqrt(3 * np.maximum(variances, 0))[:, None]
        drawn[rows] = means + steps @ axes.mT
    return drawn


def neighbour_groups(data: Floats, k: int, random: np.random.Generator) -> Ints:
    """A random row and its k - 1 nearest, again and again. Median cuts first keep each search short."""
    groups, number, parts = np.empty(len(data), dtype=np.int64), 0, [np.arange(len(data))]
    while parts:
        rows = parts.pop()
        if len(rows) > max(_NEIGHBOURHOOD, 4 * k):
            half = len(rows) // (2 * k) * k
            parts += np.split(
                rows[np.argpartition(data[rows, data[rows].var(axis=0).argmax()], half)], [half]
            )
            continue
        rows = random.permutation(rows)
        points, free = data[rows], np.ones(len(rows), dtype=bool)
        norms = np.square(points).sum(axis=1)
        for _ in range(len(rows) // k - 1):
            nearest = np.argpartition(norms - points @ (2 * points[free.argmax()]), k)[:k]
            groups[rows[nearest]], free[nearest], norms[nearest], number = number, False, np.inf, number + 1
        groups[rows[free]], number = number, number + 1
    return groups


def swap(data: Floats, window: float, random: np.random.Generator) -> Floats:
    """In each column, every row takes the value of another, within a share `window` of the ranks."""
    rows, swapped = len(data), np.empty_like(data)
    blocks = np.arange(rows) * max(1, min(math.ceil(1 / window), rows // 2)) // rows
    firsts = np.flatnonzero(np.diff(blocks, prepend=-1))
    givers = np.arange(1, rows + 1)
    givers[np.append(firsts[1:], rows) - 1] = firsts
    for at, column in enumerate(data.T):
        ring = shuffled(np.unique(column, return_inverse=True)[1], random)[shuffled(blocks, random)]
        swapped[ring, at] = column[ring[givers]]
    return swapped


def reconstruct(noisy: Floats, deviation: float, bins: int, *, uniform: bool) -> tuple[Floats, Floats]:
    """The edges of equal bins, and the share of the true values in each, by Bayes' rule over and over."""
    seen, edges = np.histogram(noisy, bins * _CELLS_A_BIN)
    centres, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    gaps = np.abs(centres[:, None] - centres)
    if uniform:
        density = np.clip((math.sqrt(3) * deviation - gaps) / width + 0.5, 0, 1)
    else:
        density = np.exp(-0.5 * (gaps / max(deviation, width / 100)) ** 2)
    density, seen = density[seen > 0], seen[seen > 0]
    shares, fit = np.full(len(centres), 1 / len(centres)), -math.inf
    for _ in range(_MOST_STEPS):
        expected = density @ shares
        # Past this point, further steps fit the sample's noise.
        if (better := seen @ np.log(expected)) - fit < 0.05:
            break
        shares, fit = shares * (seen / expected @ density) / len(noisy), better
        # A little smoothing damps the ripples that each step would otherwise deepen.
        shares = np.convolve(np.pad(shares, 1, "edge"), [0.1, 0.8, 0.1], "valid")
    return edges[::_CELLS_A_BIN], shares.reshape(bins, -1).sum(axis=1)
