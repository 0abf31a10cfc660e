"""Files, frames and texts to a `Corpus`."""
