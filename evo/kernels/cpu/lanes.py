"""The widths of the CPU's vectors. A lane is one entry, and handles one episode or row."""

from llvmlite import binding

FEATURES = binding.get_host_cpu_features()
LANES = 32  # four AVX2 registers: enough independent sums to hide a multiply-add's latency
# The lanes of one AVX2 register. `rows.backward_by_links` also accumulates each link's gradient in
# this many partial sums.
REGISTER = 8
WIDEST = 16 if FEATURES.get("avx512f") else REGISTER  # the lanes of this CPU's widest register
# A bank is a set of LANES lanes. With four banks, the running sums of a pair of nodes fill half of
# AVX-512's 32 registers.
BANKS = 4


def has_banks(mixed: bool) -> bool:
    """Say whether a rollout may use BANKS banks of lanes, and not just one.

    A thread then plays 32 genomes together, each with one lane in every bank, so each genome plays
    BANKS episodes at once. The extra episodes keep the core busy while a node waits for a tanh.
    A single bank is enough if the CPU has narrower registers than AVX-512, or if activations are
    mixed, since their extra work already hides that latency.
    """
    return WIDEST > REGISTER and not mixed
