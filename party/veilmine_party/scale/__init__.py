"""A site that outgrows one machine: partitioned Parquet, and the site's own Dask cluster."""
