"""A user's own Gymnasium class, compiled as it is written."""
