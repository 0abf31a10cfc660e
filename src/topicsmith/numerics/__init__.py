"""Building blocks for kernels: spans, vectors, atomics and random draws."""
