"""Scoring a population."""
