"""Time and peak memory of `topicsmith fit` on 200 million tokens, against 2 million.

`python -m benchmarks.large TOKENS [MEAN_LENGTH]` takes another size.
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import topicsmith as ts
from benchmarks.common import peak_bytes, print_head, print_row, print_target, timed
from benchmarks.synthetic import Synthetic

SMALL, LARGE = 2_000_000, 200_000_000
N_SWEEPS = 30
LEAST_DEFAULT_SWEEPS = 190
# By default a small corpus is fitted by CVB0. Denied the memory for it, it is sampled too.
SAMPLED = ("--sweeps", str(N_SWEEPS), "--memory", "0.25")


@dataclass(frozen=True)
class Run:
    seconds: float
    sweep_seconds: float
    gigabytes: float
    inference: str
    n_sweeps: int
    n_words: int
    recovered: float


def run(_data: Path | None = None, n_tokens: int = LARGE, mean_length: int = 200) -> None:
    source = Synthetic(mean_length=mean_length, rare_share=0.005)
    small, large = source.folder(SMALL), source.folder(n_tokens)
    fit(source, small, "--sweeps", "1", "--memory", "0.25")  # compiles
    print_head(
        f"From JSON Lines files to a saved model: 100 topics, {mean_length} tokens a document",
        *("tokens", "words", "method", "sweeps", "seconds", "ns per token"),
        *("ns per token and sweep", "peak GB", "planted topics found"),
    )
    few = show(SMALL, fit(source, small, *SAMPLED))
    many = show(n_tokens, fit(source, large, *(SAMPLED[:2] if n_tokens >= LARGE else SAMPLED)))
    per_sweep = many.sweep_seconds / many.n_sweeps
    default = many.seconds + (LEAST_DEFAULT_SWEEPS - many.n_sweeps) * per_sweep
    print(
        f"\nWithout --sweeps, sampling takes at least {LEAST_DEFAULT_SWEEPS} sweeps: a projected "
        f"{default:,.0f} seconds for {n_tokens:,} tokens."
    )
    print_target("Peak memory", f"{many.gigabytes:.2f} GB", "under 6 GB", many.gigabytes < 6)
    for name, ratio in [
        ("Time per token, whole command", many.seconds / few.seconds * SMALL / n_tokens),
        ("Time per token, one sweep", many.sweep_seconds / few.sweep_seconds * SMALL / n_tokens),
    ]:
        print_target(name, f"{ratio:.2f}x the small corpus's", "at most 1.5x", ratio <= 1.5)


def show(n_tokens: int, found: Run) -> Run:
    print_row(
        *(f"{n_tokens:,}", f"{found.n_words:,}", found.inference, found.n_sweeps),
        *(f"{found.seconds:.1f}", f"{found.seconds / n_tokens * 1e9:,.0f}"),
        f"{found.sweep_seconds / found.n_sweeps / n_tokens * 1e9:.1f}",
        *(f"{found.gigabytes:.2f}", f"{found.recovered:.0%}"),
    )
    return found


def fit(source: Synthetic, data: Path, *options: str) -> Run:
    with TemporaryDirectory() as folder:
        out = Path(folder, "model.topics")
        command = ["fit", str(data), "--topics", "100", "--out", str(out), "--quiet", *options]
        child = [sys.executable, "-m", "benchmarks.large", *command]
        seconds, printed = timed(lambda: subprocess.check_output(child, text=True))
        model = ts.load(out)
    recovered = source.recovery(model.vocabulary_, model.topic_word_)
    facts = model.inference_, model.n_sweeps_, len(model.vocabulary_), recovered
    return Run(seconds, *json.loads(printed.splitlines()[-1]), *facts)


def measured_command(arguments: list[str]) -> None:
    """Run the command, then print the seconds that its sweeps took and its peak memory."""
    from topicsmith.cli import main
    from topicsmith.engine.sampler import Sampler

    sweep, times = Sampler.sweep, []
    Sampler.sweep = lambda *given: times.append(timed(lambda: sweep(*given))[0])
    main(arguments)
    print(json.dumps([sum(times), peak_bytes() / 1e9]))


if __name__ == "__main__":
    if sys.argv[1:2] == ["fit"]:
        measured_command(sys.argv[1:])
    else:
        run(None, *map(int, sys.argv[1:]))
