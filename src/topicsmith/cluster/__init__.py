"""Fitting, scoring and finding events on a Dask cluster. No other folder imports Dask."""
