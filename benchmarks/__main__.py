"""Run some or all of the benchmarks, printing Markdown."""

import argparse
from pathlib import Path

import topicsmith as ts
from benchmarks import command, memory, reading, serial_bound, sweeps, zoo

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("--data", type=Path, required=True, help="the folder of corpora")
parser.add_argument("--mallet", type=Path, help="the prefix of a conda-forge install of MALLET")
parser.add_argument(
    "only",
    nargs="*",
    help="sweeps, zoo, strategies, serial, reading, command or memory; all by default",
)
arguments = parser.parse_args()

benchmarks = {
    "sweeps": lambda data: sweeps.run(data, arguments.mallet),
    "zoo": zoo.run,
    "strategies": zoo.run_strategies,
    "serial": serial_bound.run,
    "reading": reading.run,
    "command": command.run,
    "memory": memory.run,
}
with ts.quiet():
    for name in arguments.only or benchmarks:
        benchmarks[name](arguments.data)
