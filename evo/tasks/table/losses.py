"""The loss of one training step, with a sampled softmax for targets of many classes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ... import tape
from ...arrays import Array
from ...network.population import Population
from .examples import Examples


class BatchLoss(NamedTuple):
    """The negative log-likelihood of one batch, as a function of the genes that it needs."""

    at: Any  # an index of the genes that it needs
    loss: Callable[[Array], Array]  # from genes[at] to each network's loss per row


def batch_loss(
    population: Population, batch: Examples, sampled_classes: int, random: Any
) -> BatchLoss:
    """Return a batch's loss. A sampled softmax reads only the true and drawn classes' genes."""
    device, layout = population.device, population.layout
    rows, needed = device.xp.asarray(batch.inputs), list[Array]()

    def claim(outputs: Array) -> slice:
        first = sum(map(len, needed))
        needed.append(outputs)
        return slice(first, first + len(outputs))

    whole, many_classes = [], []
    for target, answers, part in batch.placed:
        if 0 < 2 * sampled_classes < target.width:
            many_classes.append((target, answers, part))
        else:
            whole.append((target, answers, claim(np.arange(part.start, part.stop))))
    front = replace(layout, outputs=sum(target.width for target, *_ in whole))
    sampled = []
    for target, answers, part in many_classes:
        labels = answers.values
        drawn = tape.uniform_candidate_sampler(labels, sampled_classes, target.width, seed=random)
        # The sampled softmax sees only the true and the drawn classes, numbered afresh.
        classes, renumbered = np.unique(np.append(labels, drawn.sampled), return_inverse=True)
        labels, candidates = np.split(renumbered, [len(labels)])
        own = claim(part.start + classes)
        sampled.append((own, labels, answers.counts, (candidates, *drawn[1:])))
    drawn_from = replace(layout, outputs=sum(map(len, needed)))

    def loss(genes: Array) -> Array:
        network = Population(front, genes, device)
        if sampled:
            columns = drawn_from.columns_of(np.arange(front.outputs))
            network.genes = genes[..., device.xp.asarray(columns)]
        losses = []
        if whole:
            outputs = network(rows)
        for target, answers, part in whole:
            errors = target.errors(outputs if len(whole) == 1 else outputs[..., part], answers)
            losses.append(target.loss(errors.mean(axis=1)))
        if sampled:
            shared = np.broadcast_to(rows, (len(network), *rows.shape))
            sources = np.concatenate([shared, network(rows, stop_at_hidden=True)], axis=2)
            last = drawn_from.blocks[-1]
            sources, links = sources[..., last.first_source :], last.of(genes)
            links = links[..., -drawn_from.outputs :]
        for part, labels, counts, drawn in sampled:
            weights, biases = links[:, 1:, part], links[:, 0, part] * front.biased
            weights = (weights * (weights != 0)).swapaxes(1, 2)  # absent links get no gradient
            errors = tape.sampled_softmax_loss(
                weights, biases, labels, sources, label_counts=counts, sampled_values=drawn
            )
            losses.append(errors.mean(axis=1))
        return sum(losses[1:], losses[0])

    if not sampled:
        return BatchLoss(..., loss)
    return BatchLoss((..., device.xp.asarray(layout.columns_of(np.concatenate(needed)))), loss)
