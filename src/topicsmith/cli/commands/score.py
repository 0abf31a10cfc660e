"""`topicsmith score`."""

from typing import Annotated

from cyclopts import Parameter

import topicsmith as ts
from topicsmith.cli.app import command
from topicsmith.cli.options import Cluster, Data, ModelFile, Output, Reading, Table, Threads
from topicsmith.cli.outputs import check_table
from topicsmith.cli.printing import print_json
from topicsmith.cli.rows import write_rows
from topicsmith.notes import note


@command
def score(
    model: ModelFile,
    data: Data,
    /,
    *,
    out: Table,
    method: str = "auto",
    samples: Annotated[int | None, Parameter(show_default=False)] = None,
    completion: bool = False,
    seed: Annotated[int | None, Parameter(show_default=False)] = None,
    threads: Threads = -1,
    cluster: Cluster = None,
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Write each document's log-likelihood, one row per input row.

    Parameters
    ----------
    method
        exact, ais, smc or another that the model has. auto is exact where that is quick.
    samples
        An estimator's effort for each document. By default it follows the document's length.
    completion
        Score the second half of each document, given its first.
    seed
        The seed of the estimates; by default, the one that the model was fitted with.
    """
    from topicsmith.likelihood.summary import describe, describe_total, summarise, tally

    check_table(out, data, model, reading.vocabulary)
    loaded = ts.load(model)
    wanted = "completion" if completion else "likelihood"
    if not hasattr(loaded, wanted):
        raise ts.TopicsmithError(f"A {type(loaded).__name__} model gives no {wanted}.")
    loaded.set_params(n_jobs=threads, **({} if seed is None else {"random_state": seed}))
    asked = {"method": method, "n_samples": samples}
    tallies = write_rows(loaded, wanted, data, out, reading, cluster, tally, **asked)
    summary = summarise(tallies)
    note(f"Saved {out}: {describe(summary)}")
    if output.json:
        print_json({"out": str(out), **summary})
    else:
        print(describe_total(summary))
