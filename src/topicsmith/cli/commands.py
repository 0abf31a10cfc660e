"""The commands: their arguments, and the library calls that they make."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import topicsmith as ts
from topicsmith.api.catalogue import CATALOGUE
from topicsmith.cli.options import Columns, Output, Words, named_values, refuse_overwriting
from topicsmith.cli.printing import print_json, print_topics
from topicsmith.errors import TopicsmithError
from topicsmith.notes import note, quiet
from topicsmith.storage.atomic import check_writable

app = App(
    name="topicsmith",
    help="Find the topics in a pile of text.",
    help_format="plaintext",
    version=ts.__version__,
    default_parameter=Parameter(negative=()),
)

Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]
Threads = Annotated[int, Parameter(help="Threads to use; -1 is all. The result is the same.")]
Seed = Annotated[int, Parameter(help="The same seed gives the same result.")]


@app.command(sort_key=0)
def demo(
    *, out: Path | None = None, seed: Seed = 0, threads: Threads = -1, output: Output = Output()
) -> None:
    """Find topics in the docstrings of Python's standard library.

    Parameters
    ----------
    out
        A folder in which to keep the texts, the model and the labels.
    """
    from topicsmith.corpus.docstrings import standard_library_docstrings
    from topicsmith.storage.tables import write_table

    with quiet(output.quiet):
        if out is not None:
            out.mkdir(parents=True, exist_ok=True)
        docstrings = standard_library_docstrings()
        corpus = ts.read(docstrings)
        note(f"Finding topics in {len(corpus):,} docstrings of Python's standard library.")
        model = ts.LDA(random_state=seed, n_jobs=threads).fit(corpus)
        print_topics(model.topics().to_dicts(), output.json)
        if out is not None:
            write_table(docstrings, out / "docstrings.csv")
            model.save(out / "docstrings.topics")
            write_table(model.label(corpus), out / "docstring-labels.csv")
            note(f"Saved the texts, the model and the labels in {out}.")
        note("Try your own text: topicsmith fit YOUR.csv --out your.topics")


@app.command(sort_key=1)
def fit(
    data: Path,
    /,
    *,
    out: Path,
    model: str = "auto",
    topics: int | None = None,
    size: Repeated = (),
    prior: Repeated = (),
    sweeps: int | None = None,
    seed: Seed = 0,
    threads: Threads = -1,
    columns: Columns = Columns(),
    words: Words = Words(),
    output: Output = Output(),
) -> None:
    """Learn topics from documents, save the model and print its topics.

    Parameters
    ----------
    data
        CSV, TSV, Parquet, JSON Lines, Excel, a document per line, or a folder of text files.
    out
        The model file to write.
    model
        auto, a name from `topicsmith models`, or a .nomm script.
    topics
        How many topics; 20 unless given.
    size
        Another size that the script names, as NAME=N. Can be repeated.
    prior
        Fix a prior instead of learning it, as NAME=NUMBER. Can be repeated.
    sweeps
        Passes over the corpus; until convergence unless given.
    """
    from topicsmith.api.choosing import choose_model

    check_writable(out)
    refuse_overwriting(out, data, Path(model))
    sizes, priors = named_values("--size", size, int), named_values("--prior", prior, float)
    chosen = choose_model(
        model, topics, sizes, priors, n_sweeps=sweeps, random_state=seed, n_jobs=threads
    )
    with quiet(output.quiet):
        corpus = ts.read(data, **columns.for_read(), **words.for_read())
        language = corpus.tokenizer.language
        note(
            f"Read {len(corpus):,} documents: {corpus.n_tokens:,} tokens "
            f"of {corpus.shape[1]:,} words"
            + (f", without {language.title()} function words." if language else ".")
        )
        chosen.fit(corpus).save(out)
        print_topics(chosen.topics().to_dicts(), output.json)
        note(f"Saved {out}, after {chosen.n_sweeps_:,} sweeps.")


@app.command(sort_key=2)
def topics(model: Path, /, *, top: int = 10, output: Output = Output()) -> None:
    """Print a model's topics: their share of all tokens, and their likeliest words.

    Parameters
    ----------
    model
        A file written by `fit`.
    top
        Words to show for each topic.
    """
    print_topics(ts.load(model).topics(top).to_dicts(), output.json)


@app.command(sort_key=3)
def label(
    model: Path,
    data: Path,
    /,
    *,
    out: Path,
    pretokenized: bool = False,
    seed: Annotated[int, Parameter(help="Has no effect: labelling is not random.")] = 0,
    threads: Threads = -1,
    columns: Columns = Columns(),
    output: Output = Output(),
) -> None:
    """Write each document's main topic, one row per input row.

    Parameters
    ----------
    model
        A file written by `fit`.
    data
        The documents, in any format that `fit` reads.
    out
        The table to write: .csv, .parquet or .jsonl.
    pretokenized
        Split on spaces, instead of tokenising as the model's own documents were.
    """
    from topicsmith.corpus.corpus import PRETOKENIZED
    from topicsmith.storage.tables import check_table_path, write_table

    refuse_overwriting(out, data, model)
    check_table_path(out)
    with quiet(output.quiet):
        loaded = ts.load(model).set_params(n_jobs=threads)
        tokenizer = PRETOKENIZED if pretokenized else loaded.tokenizer_
        table = loaded.label(ts.read(data, tokenizer=tokenizer, **columns.for_read()))
        write_table(table, out)
        unlabelled = table["topic"].null_count()
        note(f"Saved {out}: {len(table):,} rows, {unlabelled:,} of them with no known word.")
    if output.json:
        print_json({"out": str(out), "n_rows": len(table), "n_unlabelled": unlabelled})


@app.command(sort_key=4)
def explain(
    model: str,
    /,
    *,
    topics: int | None = None,
    size: Repeated = (),
    svg: Path | None = None,
    out: Path | None = None,
    latex: bool = False,
    source: bool = False,
    output: Output = Output(),
) -> None:
    """Print a model's generative story, formulas and sampling plan, without fitting it.

    Parameters
    ----------
    model
        A name from `topicsmith models`, a .nomm script, or a file written by `fit`.
    topics
        How many topics to plan for; 20 unless given.
    size
        Another size that the script names, as NAME=N. Can be repeated.
    svg
        A .svg file in which to draw the network.
    out
        A folder in which to write every part: diagram, text, LaTeX, JSON and source.
    latex
        Print the story and formulas as a LaTeX document.
    source
        Print the generated kernels.
    """
    if latex + source + output.json > 1:
        raise TopicsmithError("Choose one of --latex, --source and --json; --out DIR writes all.")
    explanation = ts.explain(model, n_topics=topics, sizes=named_values("--size", size, int))
    with quiet(output.quiet):
        if out is not None:
            for name in explanation.files():
                refuse_overwriting(out / name, Path(model))
            explanation.save(out)
            note(f"Saved the diagram, text, LaTeX, JSON and source in {out}.")
        if svg is not None:
            explanation.save_svg(svg)
            note(f"Saved {svg}.")
    if output.json:
        print_json(explanation.to_dict())
    elif source:
        print(explanation.gibbs_source, explanation.fold_in_source, sep="\n\n", end="")
    else:
        print(explanation.latex.rstrip() if latex else explanation)


@app.command(sort_key=5)
def models(*, output: Output = Output()) -> None:
    """List the models that --model can name."""
    if output.json:
        print_json(
            [{"name": n, "class": e.class_name, "summary": e.summary} for n, e in CATALOGUE.items()]
        )
        return
    width = max(map(len, CATALOGUE))
    for name, entry in CATALOGUE.items():
        print(f"{name:<{width}}  {entry.summary}")
