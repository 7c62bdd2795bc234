"""Episodes played in other processes: local workers, or a Dask cluster."""
