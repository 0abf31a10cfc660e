"""Hierarchical latent tree analysis: Chen, Zhang, Liu, Poon, Chen and Khawar (2017)."""
