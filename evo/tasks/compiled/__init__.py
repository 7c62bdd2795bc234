"""Environments that run inside the rollout kernel."""
