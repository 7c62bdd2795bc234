"""The generations of a run, which carry out its plan."""
