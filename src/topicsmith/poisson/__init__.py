"""What Poisson factor analysis needs beyond the engine that fits it."""
