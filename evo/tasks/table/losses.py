"""The loss of one training step. With many classes it needs only a few of their columns."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ... import tape
from ...arrays import Array
from ...network.population import Population
from ...tables.spans import side_by_side
from .answers import Labels
from .examples import Examples


class BatchLoss(NamedTuple):
    at: Any  # an index of the genes that it needs
    loss: Callable[[Array], Array]  # from genes[at] to [population], in nats a row


def batch_loss(
    population: Population, batch: Examples, sampled_classes: int, random: Any
) -> BatchLoss:
    """Its columns are the hidden nodes, then the targets that are whole, then the candidates."""
    device, hidden = population.device, population.layout.hidden
    rows, columns = device.xp.asarray(batch.inputs), [np.arange(hidden)]

    def claim(outputs: Array) -> slice:
        first = sum(map(len, columns))
        columns.append(hidden + outputs)
        return slice(first, first + len(outputs))

    def is_sampled(answers: Any) -> bool:
        return isinstance(answers, Labels) and 0 < 2 * sampled_classes < answers.width

    parts = side_by_side(batch.answers)
    whole = [(a, claim(np.arange(p.start, p.stop))) for a, p in parts if not is_sampled(a)]
    front = replace(population.layout, outputs=sum(answers.width for answers, _ in whole))
    sampled = []
    for answers, part in parts:
        if is_sampled(answers):
            classes, options = _candidates(answers, sampled_classes, random)
            sampled.append((claim(part.start + classes), options))

    def loss(genes: Array) -> Array:
        network = Population(front, genes[..., : front.shape[1]] if sampled else genes, device)
        nats = []
        outputs: Array = network(rows) if whole else None
        for answers, part in whole:
            own = (
                outputs
                if len(whole) == 1
                else outputs[..., part.start - hidden : part.stop - hidden]
            )
            nats.append(answers.nats(answers.errors(own).mean(axis=1)))
        if sampled:
            shared = np.broadcast_to(rows, (len(network), *rows.shape))
            sources = np.concatenate([shared, network(rows, stop_at_hidden=True)], axis=2)
        for part, options in sampled:
            weights, biases = genes[:, front.weight_rows, part], genes[:, 0, part] * front.biased
            weights = (weights * (weights != 0)).swapaxes(1, 2)  # absent links stay so
            nats.append(
                tape.sampled_softmax_loss(weights, biases, inputs=sources, **options).mean(axis=1)
            )
        return sum(nats[1:], nats[0])

    return BatchLoss((..., device.xp.asarray(np.concatenate(columns))) if sampled else ..., loss)


def _candidates(answers: Any, count: int, random: Any) -> tuple[Array, dict[str, Any]]:
    """The true and sampled classes, and the sampled softmax's arguments in terms of just those."""
    drawn = tape.uniform_candidate_sampler(answers.flat, count, answers.width, seed=random)
    classes, renumbered = np.unique(np.append(answers.flat, drawn.sampled), return_inverse=True)
    labels, sampled = np.split(renumbered, [len(answers.flat)])
    return classes, {
        "labels": labels,
        "label_counts": answers.counts,
        "sampled_values": (sampled, *drawn[1:]),
    }
