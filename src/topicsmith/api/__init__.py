"""The public classes, and the scripts that ship."""
