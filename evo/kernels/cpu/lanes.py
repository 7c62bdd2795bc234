"""The widths of the CPU's vectors. A lane is one entry, and handles one episode or row."""

from llvmlite import binding

FEATURES = binding.get_host_cpu_features()
LANES = 32  # four AVX2 registers: enough independent sums to hide a multiply-add's latency
REGISTER = 8  # lanes; also the width of a running sum
WIDEST = 16 if FEATURES.get("avx512f") else REGISTER  # the lanes of this CPU's widest register
BANKS = 4  # sets of LANES whose sums, for a pair of nodes, fill half of the registers of AVX-512


def has_banks(mixed: bool) -> bool:
    """Say whether a block of 32 genomes can play on BANKS sets of lanes at once.

    One set is enough to keep narrower registers busy, or to hide the latency of mixed activations.
    """
    return WIDEST > REGISTER and not mixed
