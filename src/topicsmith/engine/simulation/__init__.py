"""Drawing a corpus from any network: a NumPy interpreter that shares no code with the samplers."""
