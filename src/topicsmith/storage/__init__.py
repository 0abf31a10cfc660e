"""Writing files safely, and the container of the model file."""
