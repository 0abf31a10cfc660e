"""What an earlier fit learnt, renumbered for a model with more words and entries."""

from functools import cached_property

import numpy as np

from topicsmith.compiler.plan import table_shape
from topicsmith.corpus.tokens import Offsets
from topicsmith.engine.encoding import Encoding
from topicsmith.engine.expected import USE, Expected
from topicsmith.engine.fitted import Fitted, LeftOut, Overview, SavedTraining, Training
from topicsmith.engine.priors import Priors, starting_priors
from topicsmith.errors import DataError, TopicsmithError
from topicsmith.script.network import Family, Kind, Network, Node
from topicsmith.script.shapes import Shapes
from topicsmith.storage.sparse import Sparse


def refuse_unless_carried(network: Network) -> None:
    """Counts add up and priors can be held, but a regression or a Gaussian needs its documents."""
    fitted: list[tuple[str, Family]] = [
        (n.name, n.family) for n in network.nodes.values() if n.family is Family.GAUSSIAN
    ]
    fitted += [(response.node, response.family) for response in network.responses]
    if fitted:
        name, family = fitted[0]
        raise TopicsmithError(
            f"This model cannot be updated: its {family} node `{name}` would need the earlier "
            "documents, which a model does not keep. Fit a new one to all of them."
        )


class Carried:
    def __init__(self, earlier: Fitted, encoding: Encoding, shapes: Shapes) -> None:
        self._earlier, self._encoding, self._shapes = earlier, encoding, shapes
        self._before = earlier.estimates.shapes
        for name, variable in shapes.network.variables.items():
            if variable.kind is Kind.COMPUTED and shapes.sizes[name] != self._before.sizes[name]:
                raise DataError(f"New labels would change what `{name}` means. Fit a new model.")

    @cached_property
    def counts(self) -> dict[str, Sparse]:
        """Of the shared nodes."""
        moved = {}
        for node in self._shapes.network.shared_nodes:
            cells = self._earlier.estimates.counts[node.name]
            maps = self._components(node), self._outcomes(node)
            rows, columns = reversed(maps) if node.emits else maps
            shape = self._shapes.counts_shape(node)
            starts = np.searchsorted(rows[cells.rows], np.arange(shape[0] + 1))
            # Adding up also merges any cell that a file has twice.
            moved[node.name] = Sparse.added(
                [Sparse(cells.data, columns[cells.indices], starts, shape)]
            )
        return moved

    def whole_counts(self, seed: int) -> dict[str, Sparse]:
        """Rounded at random, so that many small counts are not all lost."""
        rng = np.random.default_rng(seed)
        return {name: own.truncated(rng.random(own.nnz)) for name, own in self.counts.items()}

    def priors(self) -> Priors:
        priors, network = starting_priors(self._shapes, {}), self._shapes.network
        for node in (node for node in network.nodes.values() if node.prior):
            if node.concentration:
                priors[node.concentration] = self._earlier.estimates.priors[node.concentration]
            group = network.first_draw(node).group
            rows = np.arange(1) if group is None else self._values(group)
            columns = np.arange(1) if node.emits else self._outcomes(node)
            priors[node.prior][np.ix_(rows, columns)] = self._earlier.estimates.priors[node.prior]
        return priors

    def followed_by(self, later: Training) -> SavedTraining | LeftOut:
        """The earlier training documents, and then the new ones."""
        before = self._earlier.training
        if isinstance(before, LeftOut) or later.is_large:
            old, new = before.overview, later.overview
            weights = np.concatenate([old.weights, new.weights])
            return LeftOut(Overview(self._stacked(old.expected, new.expected), weights))
        expected = self._stacked(before.expected, later.expected)
        assignments = {
            name: np.concatenate([self._values(name)[values], later.assignments[name]])
            for name, values in before.assignments.items()
            if name in later.assignments
        }
        return SavedTraining(expected, {n: v.astype(np.int32) for n, v in assignments.items()})

    def _stacked(self, before: Expected, later: Expected) -> Expected:
        expected = {}
        for name, new in later.items():
            old = before[name]
            parts = old.data, self._cells(name)[old.indices], old.indptr
            expected[name] = Sparse.stacked([Sparse(*parts, (old.shape[0], new.shape[1])), new])
        return expected

    def _values(self, name: str) -> Offsets:
        """The new number of each old value. New entries come between the named and anonymous."""
        values, variable = np.arange(self._before.sizes[name]), self._shapes.network.variables[name]
        if variable.kind is Kind.ENTRY:
            n_named = len(self._earlier.encoding.entries[variable.column])
            values[n_named:] += len(self._encoding.entries[variable.column]) - n_named
            values[-1] = self._encoding.spare(variable.column)
        return values

    def _outcomes(self, node: Node) -> Offsets:
        return self._values(self._shapes.network.first_draw(node).output)

    def _components(self, node: Node) -> Offsets:
        draw = self._shapes.network.first_draw(node)
        grids = np.ix_(*map(self._values, draw.inputs))
        return np.ravel(self._shapes.component(draw, dict(zip(draw.inputs, grids, strict=True))))

    def _cells(self, name: str) -> Offsets:
        """The new place of each column of one of the matrices of `Expected`."""
        network = self._shapes.network
        if name == USE:
            return self._components(network.topic_node)
        node = network.nodes[name.removesuffix("_expected")]
        width = table_shape(self._shapes, node)[1]
        columns = np.append(np.arange(table_shape(self._before, node)[1] - 1), width - 1)
        return np.ravel(self._components(node)[:, None] * width + columns)
