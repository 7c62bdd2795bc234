"""The loss of one training step. With many classes it needs only a few of their columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ... import tape
from ...kernels.scalar import Array
from ...network.layout import Layout
from ...network.population import Population
from .answers import Labels
from .examples import Examples


class Lesson(NamedTuple):
    at: Any  # an index of the genes that it needs
    loss: Callable[[Array], Array]  # from genes[at] to [population], in nats a row


def lesson(population: Population, batch: Examples, sampled_classes: int, random: Any) -> Lesson:
    device, layout = population.device, population.layout
    rows = device.xp.asarray(batch.inputs)
    columns, whole, sampled = [np.arange(layout.hidden)], [], []
    for answers, part in batch.parts():
        first = sum(map(len, columns))
        if isinstance(answers, Labels) and 0 < 2 * sampled_classes < answers.width:
            drawn = tape.uniform_candidate_sampler(
                answers.flat, sampled_classes, answers.width, seed=random
            )
            classes, renumbered = np.unique(
                np.append(answers.flat, drawn.sampled), return_inverse=True
            )
            labels, candidates = np.split(renumbered, [len(answers.flat)])
            options = {"label_counts": answers.counts, "sampled_values": (candidates, *drawn[1:])}
            sampled.append((slice(first, first + len(classes)), labels, options))
        else:
            classes = np.arange(answers.width)
            whole.append(
                (answers, slice(first - layout.hidden, first - layout.hidden + len(classes)))
            )
        columns.append(layout.hidden + part.start + classes)
    chosen = np.concatenate(columns)
    needed = Layout(layout.inputs, layout.hidden, len(chosen) - layout.hidden)

    def loss(genes: Array) -> Array:
        network, nats = Population(needed, genes, device), []
        if whole:
            outputs = network(rows)
            for answers, part in whole:
                own = outputs if len(batch.answers) == 1 else outputs[..., part]
                nats.append(answers.nats(answers.errors(own).mean(axis=1)))
        if sampled:
            shared = np.broadcast_to(rows, (len(network), *rows.shape))
            sources = np.concatenate([shared, network(rows, stop_at_hidden=True)], axis=2)
            for part, labels, options in sampled:
                weights, biases = genes[:, 1:, part], genes[:, 0, part]
                weights = (weights * (weights != 0)).swapaxes(1, 2)  # absent links stay so
                errors = tape.sampled_softmax_loss(weights, biases, labels, sources, **options)
                nats.append(errors.mean(axis=1))
        return sum(nats[1:], nats[0])

    return Lesson((..., device.xp.asarray(chosen)) if sampled else ..., loss)
