"""Strategies behind ask and tell."""
