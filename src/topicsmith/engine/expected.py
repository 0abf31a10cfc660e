"""What is inferred about each document: its use of the topics, and its own nodes' counts."""

from math import prod

from topicsmith.compiler.plan import table_shape
from topicsmith.script.shapes import Shapes
from topicsmith.storage.sparse import Sparse

USE = "use"

# Documents x cells: `USE` for the topics, and "<node>_expected" for each local node.
Expected = dict[str, Sparse]


def output_widths(shapes: Shapes) -> dict[str, int]:
    """Cells per document in each of the kernel's results."""
    cells = {f"{n.name}_expected": prod(table_shape(shapes, n)) for n in shapes.network.local_nodes}
    return {USE: shapes.components(shapes.network.topic_node)} | cells
