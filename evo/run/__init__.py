"""Settings, the generation loop and the run directory."""
