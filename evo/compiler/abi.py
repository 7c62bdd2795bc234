"""The layout of the memory that a kernel shares with a compiled environment.

These constants are kept out of environment.py so that a search with no environment never imports
the front end.
"""

LARGEST = 1e15  # the limit on an input, so that float32 can weight inputs and add them up

# The first rows of the report, which an environment writes for the kernel. From MASKED on there is
# a row for each output, which is 1 if the output is masked. Then come the descriptors, and last the
# observations that only a critic sees.
# WAITING is 0 if the opponent is not to move, 1 if it moves at random, or else 2 + its index.
# OVER is 0, ENDED for a termination, CUT for a truncation, or minus the number of a fault.
REWARD, OVER, WAITING, MASKED = range(4)
ENDED, CUT = 1, 2

# The indices of the shared floats: the step limit, the number of opponents, and the fraction of
# games against the last opponent. From SCALING on come the inputs' centres, and then their gains.
MAX_STEPS, MEMBERS, LAST_SHARE, SCALING = range(4)
