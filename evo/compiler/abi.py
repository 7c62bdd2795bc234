"""The layout of the memory that a kernel shares with a compiled environment.

It is apart from environment.py so that a search with no environment never imports the front end.
"""

LARGEST = 1e15  # the limit on an input, so that float32 can weight inputs and add them up

# The rows of the report. One for each output follows, which is 1 if it is masked, and then the
# descriptors, and last what only a critic observes.
# WAITING is 0, or 1 for a random move, or 2 more than the opponent's number.
# OVER is ENDED, CUT for a truncation, or minus the number of a fault.
REWARD, OVER, WAITING, MASKED = range(4)
ENDED, CUT = 1, 2

# The shared floats. The inputs' centres follow, and then their gains.
MAX_STEPS, MEMBERS, LAST_SHARE, SCALING = range(4)
