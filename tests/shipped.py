"""The names in the catalogue whose models are scripts."""

from topicsmith.api.catalogue import CATALOGUE

SCRIPTED = [name for name, entry in CATALOGUE.items() if entry.home in ("api.zoo", "api.poisson")]
