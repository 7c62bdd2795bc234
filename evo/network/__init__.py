"""The genome and what it computes."""
