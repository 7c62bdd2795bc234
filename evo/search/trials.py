"""Pool the results of genomes over their trials, the generations in which each was scored."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..kernels.device import Device


class Results(NamedTuple):
    """The means of each genome's trials, on the host."""

    fitness: Array
    descriptors: Array
    variances: Array  # of each descriptor over the trials
    trials: Array

    @classmethod
    def of_one_trial(cls, fitness: Array, descriptors: Array) -> "Results":
        return cls(fitness, descriptors, np.zeros(descriptors.shape), np.ones(len(fitness)))

    @classmethod
    def joined(cls, parts: Iterable["Results"]) -> "Results":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, places: Array) -> "Results":
        return Results(*(own[places] for own in self))


class Tried(NamedTuple):
    """Some genomes with the results of their trials."""

    genes: Array  # on the device
    results: Results


def pooled(parts: list[Tried], device: Device) -> tuple[Array, Results, bool]:
    """Pool the trials of equal genomes.

    Returns: The index at which each genome first appears, counted through the parts in turn; the
        results of all its trials; and whether two trials of any genome differ.
    """
    prints = np.concatenate([device.to_host(fingerprints(part.genes, device)) for part in parts])
    _, firsts, owners = np.unique(prints, return_index=True, return_inverse=True)
    places = np.sort(firsts)
    owners = np.searchsorted(places, firsts[owners])
    each = Results.joined(part.results for part in parts)
    trials = np.bincount(owners, each.trials)
    shares = (each.trials / trials[owners])[:, None]
    figures = np.column_stack([each.fitness, each.descriptors])
    means, variances = figures[places], np.zeros((len(places), each.descriptors.shape[1]))
    has_noise = not np.allclose(figures, means[owners], rtol=1e-5, atol=0)  # beyond rounding
    # Sum the differences from the first trial, so that identical trials leave the mean bit-exact.
    np.add.at(means, owners, shares * (figures - means[owners]))
    np.add.at(variances, owners, shares * (each.variances + (figures - means[owners])[:, 1:] ** 2))
    results = Results(means[:, 0], means[:, 1:].astype(np.float32), variances, trials)
    return places, results, has_noise


def gathered(parts: list[Tried], places: Array, device: Device) -> Array:
    """Return the genes at indices that count through the parts in turn, without concatenating."""
    xp, first = device.xp, 0
    genes = xp.empty((len(places), *parts[0].genes.shape[1:]), np.float32)
    for part in parts:
        own = np.flatnonzero((first <= places) & (places < first + len(part.genes)))
        genes[xp.asarray(own)] = part.genes[xp.asarray(places[own] - first)]
        first += len(part.genes)
    return genes


def fingerprints(genes: Array, device: Device) -> Array:
    """Return a number for each genome, which tells it from any other."""
    bits = genes.reshape(len(genes), -1).view(np.int32)
    # A plain sum would confuse the genomes of a converged search, which differ in their last bits.
    weights = np.random.default_rng(0).integers(2**63, size=bits.shape[1])
    hashes: Array = np.einsum("ij,j->i", bits, device.xp.asarray(weights))
    return (hashes >> 11).astype(np.float64)
