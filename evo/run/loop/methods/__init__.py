"""The methods, each of which is one way to vary, improve, score and select a population.

`method.py` is their interface. `Breeding` is evolution, `Learning` is PPO, and `Fitting` is for
tables. `Polishing`, `Shrinking`, `Repertoire` and `OneWorld` each add one thing to `Breeding`.
"""
