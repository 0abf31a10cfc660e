"""What happens between sweeps, for the nodes that are not plain Dirichlet ones."""
