"""Evolutionary search behind an ask-and-tell interface: the strategies and their operators."""
