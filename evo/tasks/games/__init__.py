"""Multi-player games in Python, each presented as a Gymnasium environment for one seat."""
