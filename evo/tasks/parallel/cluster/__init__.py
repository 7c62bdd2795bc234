"""A pool of Dask workers. Only a run with a scheduler imports this."""
