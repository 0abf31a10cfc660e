"""Change one part of a saved model, seal it again, and use whatever still loads.

`python tests/mutations.py N [KIND ...]` tries N seeded changes of each kind's newest file, and
prints what went wrong. A crash or a hang ends it. Kinds that are named also score and learn,
which takes more compiling. Set NUMBA_BOUNDSCHECK=1 to have kernels check every index.
"""

import copy
import faulthandler
import json
import random
import sys
import tempfile
import traceback
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import samples
from polars.exceptions import PanicException

import topicsmith as ts
from topicsmith.storage.archive import read_archive, write_archive

VALUES = None, True, -1, 0, 1, 7, 70_000, 10**9, 10**30, 0.5, float("nan"), float("inf")
VALUES += "", "x", "\ud800", "a.nomm", [], [[]], [None], {}, {"x": 1}
NUMBERS = -1, 0, 1, 2, 3, 24, 2**31 - 1, 2**40, 1e-300, 1e300, np.nan, np.inf
TYPES = "?", "u1", "i2", ">i4", "u8", "f2", "f4", ">f8", "c16", "U2", "M8[s]"
NEW = samples.with_columns([*samples.TEXTS, "cat dog plum star star", ""])


def places(tree):
    """(container, key) of everything in a header, but of only the ends of a list."""
    for key in tree if isinstance(tree, dict) else sorted({0, len(tree) - 1} if tree else ()):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def change_header(header, rng):
    container, key = rng.choice(list(places(header)))
    old = container[key]
    choices = [*VALUES]
    if isinstance(old, list):
        choices += [old[:-1], old + old[:1], [*old, "new"], old[::-1]] * 4
    elif isinstance(old, int):
        choices += [old - 1, old + 1] * 4
    elif key == "class":
        choices += [name for name, _ in samples.KINDS.values()]
    elif key == "script":
        choices += [samples.SCRIPT, old.replace("topic", "doc", 1), old[: len(old) // 2]] * 4
    container[key] = rng.choice(choices)
    if rng.random() < 0.1:
        del container[key]
        return f"no {key}"
    return f"{key} = {container[key]!r:.60}"


def change_array(arrays, rng):
    old = arrays[name := rng.choice(sorted(arrays))]
    number, kind, cell = rng.choice(NUMBERS), rng.choice(TYPES), rng.randrange(old.size or 1)
    wide = old.astype(np.result_type(old, np.int64))
    with np.errstate(all="ignore"):
        changes = {
            "emptied": old.ravel()[:0],
            "shorter": old.ravel()[:-1],
            "longer": np.resize(old, old.size + 1),
            "reversed": np.flip(old),
            "transposed": old.T,
            "nested": old[None],
            "scalar": np.array(number),
            f"as {kind}": old.astype(kind),
            f"all {number}": np.full(old.shape, number),
            f"cell {cell} {number}": np.where(np.arange(old.size) == cell, number, wide.ravel()),
        }
        changes[f"cell {cell} {number}"].shape = old.shape
        changes[f"cell {cell} {number}, same type"] = changes[f"cell {cell} {number}"].astype(
            old.dtype
        )
    how = rng.choice([*changes, *list(changes)[-2:] * 3])
    arrays[name] = changes[how]
    return f"{name} {how}"


def uses(model, scratch, scoring):
    """What a user might ask. Each is (the member that it needs, how it is asked)."""
    yield from ((name, None) for name in dir(type(model)) if name[0] != "_" and name[-1] == "_")
    yield "topics", lambda topics: topics(3)
    yield "transform", lambda transform: transform(NEW)
    yield "label", lambda label: label(NEW)
    yield "predict", lambda predict: predict(NEW)
    yield "experts", lambda experts: experts("moon", tags=["space"])
    yield "suggest_tags", lambda suggest: suggest(NEW)
    yield "coauthors", lambda coauthors: coauthors()
    yield "hierarchy", lambda hierarchy: hierarchy()
    yield "sample", lambda sample: sample(2)
    yield "save", lambda save: save(scratch)
    if scoring:
        yield "score_samples", lambda score: score(NEW)
        yield "anomalies", lambda anomalies: anomalies(NEW)
        yield "word_probabilities", lambda probabilities: probabilities(NEW)
        yield "simulate", lambda simulate: simulate(2)
        yield (
            "partial_fit",
            lambda fit: model.set_params(n_sweeps=2, inference="gibbs") and fit(NEW),
        )


def trial(path, scoring):
    """Whether the file loads. Raises whatever is not our own error."""
    try:
        model = ts.load(path)
    except ts.ModelFileError as error:
        assert path.name in str(error)
        return False
    for name, ask in uses(model, path.with_name("again"), scoring):
        with suppress(ts.TopicsmithError):
            holder = model if name in ("assignments_", "topic_curve_") else type(model)
            if hasattr(holder, name):  # those two may be missing from a fit
                member = getattr(model, name)
                if ask:
                    ask(member)
    return True


def run(kind, n_changes, scoring):
    """How many changed files loaded, and what went wrong."""
    original = read_archive(max(samples.SAVED.glob(f"v?-{kind}.topics")))
    n_loaded, faults = 0, []
    with tempfile.TemporaryDirectory() as folder, ts.quiet(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # absurd numbers may overflow
        path = Path(folder, "changed.topics")
        for seed in range(n_changes):
            rng, (header, arrays) = random.Random(f"{kind} {seed}"), copy.deepcopy(original)
            change = change_header(header, rng) if seed % 2 else change_array(arrays, rng)
            print(kind, seed, ascii(change), file=sys.stderr, flush=True)
            write_archive(path, header, arrays, scratch=True)
            faulthandler.dump_traceback_later(120, exit=True)
            try:
                n_loaded += trial(path, scoring)
            except (Exception, PanicException) as error:
                frames = traceback.extract_tb(error.__traceback__)
                last = [frame for frame in frames if "topicsmith" in frame.filename][-1]
                where = f"{Path(last.filename).name}:{last.lineno}"
                faults.append(f"{kind} {seed}, {change}: {error!r:.120} at {where}")
    faulthandler.cancel_dump_traceback_later()
    return n_loaded, faults


if __name__ == "__main__":
    n_changes, *named = sys.argv[1:]
    kinds = named or [*samples.KINDS, *samples.OTHERS]
    print(json.dumps({kind: run(kind, int(n_changes), bool(named)) for kind in kinds}, indent=0))
