"""Running tasks on this machine or on a Dask cluster, and showing their progress."""
