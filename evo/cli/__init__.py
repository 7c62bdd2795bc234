"""The evolve command: arguments in, messages out."""
