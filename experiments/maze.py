"""Solve the hard maze by `map-elites`, and by `ga` on the distance to the goal alone.

These are whole runs, so the warm-up and the validations count among the evaluations.
"""

from common import evolve_briefly
from trials import Trial, parser_for, report

BUDGET = 250_000


def trial(**settings) -> Trial:
    def spent(record) -> bool:
        return record.evaluations >= BUDGET

    result = evolve_briefly("evo/Maze-v0", callback=spent, patience=10**6, **settings)
    return Trial(result.solved, [(row.evaluations, row.validation) for row in result.history])


if __name__ == "__main__":
    parser = parser_for(__doc__, runs=20)
    parser.add_argument("--strategies", nargs="+", default=["map-elites", "ga"])
    args = parser.parse_args()
    for strategy in args.strategies:
        report(f"maze-{strategy}", trial, {"strategy": strategy}, args)
