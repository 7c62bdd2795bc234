"""Run the user's Python once on symbols, and write down what cannot be worked out beforehand.

Calls are inlined, and loops stay loops. Every array gets a fixed place in the episode's memory, so
the compiled code allocates nothing.
"""
