"""Run the evolve command as `python -m evo`."""

from .cli.main import main

main()
