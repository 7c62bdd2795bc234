"""What neat-python has and we do not."""

from ..errors import UsageError

LACKING = {
    "iznn": "spiking networks",
    "ctrnn": "continuous-time networks",
    "gpu": "evaluators for spiking and continuous-time networks",
    "export": "export to JSON; evo.export(winner, out=...) writes C, Python or ONNX",
    "distributed": "evaluation over sockets",
    "DistributedEvaluator": "evaluation over sockets",
    **dict.fromkeys(
        ["genes", "attributes", "DefaultNodeGene", "DefaultConnectionGene", "InnovationTracker"],
        "genes of your own",
    ),
}


def lacking(what: str) -> UsageError:
    return UsageError(f"evo.neat has no {what}; for that, use neat-python")
