"""`topicsmith explain`."""

from pathlib import Path

import topicsmith as ts
from topicsmith.cli.app import command
from topicsmith.cli.options import Output, Repeated, named_values
from topicsmith.cli.outputs import refuse_overwriting
from topicsmith.cli.printing import print_json
from topicsmith.errors import TopicsmithError
from topicsmith.notes import note
from topicsmith.storage.atomic import check_writable


@command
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
    if svg is not None:
        refuse_overwriting(svg, model)
        if out is None or svg.parent.resolve() != out.resolve():  # that folder is yet to be made
            check_writable(svg)
    explanation = ts.explain(model, n_topics=topics, sizes=named_values("--size", size, int))
    if out is not None:
        for name in explanation.files():
            refuse_overwriting(out / name, model)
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
