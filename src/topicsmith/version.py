"""The release, which any module may read without importing the rest."""

__version__ = "0.4.0"
