"""Run the user's Python once on symbols, and write down what cannot be worked out beforehand.

Calls are inlined, and loops stay loops. Every array gets a fixed place in the episode's memory, so
the compiled code allocates nothing. A module here imports only those that are named before it:
context, scalars, arrays, indexing, patterns, control, sequences, the libraries, calls, interpreter.
"""
