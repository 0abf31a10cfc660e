"""Run some or all of the benchmarks, printing Markdown."""

import argparse
from importlib import import_module
from pathlib import Path

import topicsmith as ts

# Name: (module, function of the data folder). Each is imported only to be run, with its peers.
BENCHMARKS = {
    "sweeps": ("sweeps", "run"),
    "inner-loop": ("inner_loop", "run"),
    "zoo": ("zoo", "run"),
    "strategies": ("zoo", "run_strategies"),
    "serial": ("serial_bound", "run"),
    "reading": ("reading", "run"),
    "command": ("command", "run"),
    "whole-process": ("whole_process", "run"),
    "memory": ("memory", "run"),
    "large": ("large", "run"),
    "soonest": ("soonest", "run"),
    "clustering": ("clustering", "run"),
    "exact": ("likelihood", "run_exact"),
    "estimators": ("likelihood", "run_estimators"),
    "left-to-right": ("left_to_right", "run"),
    "poisson": ("poisson", "run"),
    "topic-count": ("topic_count", "run"),
    "chordal": ("chordal", "run"),
    "latent": ("latent", "run"),
    "anomalies": ("anomalies", "run"),
    "experts": ("experts", "run"),
    "expert-models": ("experts", "run_models"),
    "expert-fitting": ("experts", "run_fitting"),
    "figures": ("thesis_figures", "run"),
    "events": ("events", "run"),
    "events-thesis": ("events_thesis", "run"),
    "events-speed": ("events_speed", "run"),
    "interruption": ("interruption", "run"),
    "cluster": ("cluster", "run"),
    "pages": ("pages", "run"),
    "scaling": ("scaling", "run"),
    "everything": ("everything.table", "run"),
    "large-fits": ("everything.table", "run_large_fits"),
}


parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
parser.add_argument("--mallet", type=Path, help="the prefix of a conda-forge install of MALLET")
parser.add_argument("--rows", default="", help="a regex: rows of `everything`, `large-fits`")
parser.add_argument("only", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; all by default")
arguments = parser.parse_args()
further = {
    "sweeps": [arguments.mallet],
    "left-to-right": [arguments.mallet],
    "everything": [arguments.rows],
    "large-fits": [arguments.rows],
}

with ts.quiet():
    for name in arguments.only or BENCHMARKS:
        module, function = BENCHMARKS[name]
        run = getattr(import_module(f"benchmarks.{module}"), function)
        run(arguments.data, *further.get(name, []))
