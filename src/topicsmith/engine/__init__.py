"""Running compiled models: state, sweeps, threads, priors, convergence and fold-in."""
