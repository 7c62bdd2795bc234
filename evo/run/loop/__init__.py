"""The generations of a run, which carry out its plan.

Read `evolution.py` first. It has the one loop, whose work is shared between two objects:

- A **method** (`methods/`) makes, trains and selects networks. Each phase of the plan has one.
- The **judge** plays or scores networks, counts the cost, and keeps the champion. `judge.py` is
  its interface. `episodic.py`, on top of `arena.py`, implements it for environments and fitness
  functions, and `fitting.py` for tables.
"""
