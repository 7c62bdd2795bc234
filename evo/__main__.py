"""`python -m evo` is the evolve command."""

from .cli.main import main

main()
