"""Choosing how to score a script's text, from its structure alone."""

from typing import TYPE_CHECKING, TypeAlias

from topicsmith.engine.encoding import Documents
from topicsmith.engine.fitted import Fitted
from topicsmith.errors import TopicsmithError
from topicsmith.likelihood.dirichlet import Admixture
from topicsmith.likelihood.poisson import GammaPoisson
from topicsmith.likelihood.scores import Floats, Request, Scores
from topicsmith.script.network import Family, Kind, Network, Node, Unit

if TYPE_CHECKING:
    from topicsmith.likelihood.generated import Generated

Urned = Admixture | GammaPoisson  # which need only the text
Scorer: TypeAlias = "Urned | Generated"


def choose_scorer(fitted: Fitted, prior: Floats | None = None) -> Scorer:
    """`prior` replaces that of the shares, which a fit holds only within the sampler's limits."""
    network, estimates = fitted.encoding.network, fitted.estimates
    node = _share_node(network)
    if node is None or node.prior_per_document:
        from topicsmith.likelihood.generated import Generated  # slow to import

        direct = node is not None and node.family is Family.LOGISTIC_NORMAL
        return Generated(estimates, estimates.means(network.topic_node), direct)
    phi, learnt = fitted.parameters[network.topic_node.name], estimates.fitted.get(node.name, {})
    prior = estimates.priors[node.prior][0] if prior is None else prior
    if node.family is Family.GAMMA_POISSON:
        return GammaPoisson(phi, prior, learnt["p"], network.text_loop.distinct)
    return Admixture(phi, prior)


def score_text(scorer: Scorer, network: Network, documents: Documents, request: Request) -> Scores:
    if isinstance(scorer, Urned):
        return scorer.log_likelihood(documents.of(network.text_loop), request)
    if request.method == "exact" and not scorer.independent:
        raise TopicsmithError(
            f"The model `{network.name}` has no exact likelihood: that needs the structure of LDA "
            'or of a mixture. The method "auto" estimates it, with a standard error.'
        )
    return scorer.log_likelihood(documents, request)


def given_columns(network: Network) -> tuple[str, ...]:
    """What the text's probability is conditional on: list columns, and the lengths of others."""
    loops = network.head, network.text_loop
    entries = [v.column for loop in loops for v in loop.variables if v.kind is Kind.ENTRY]
    labels = [draw.node.labels for loop in loops for draw in loop.draws if draw.node.labels]
    copied = [draw.node.name for draw in network.text_loop.draws if draw.node.family is Family.COPY]
    counted = [f"number of {network.origin(name)[0].column}" for name in copied]
    return tuple(dict.fromkeys(entries + labels + counted))


def _share_node(network: Network) -> Node | None:
    """The document's one distribution over topics, if that is all that its text depends on."""
    loop = network.text_loop
    if loop.unit is not Unit.TOKENS or len(loop.draws) != 2 or len(loop.sampled) != 1:
        return None
    if (shares := loop.share_draw) is None:
        return None
    pooled_with_head = any(draw.node == shares.node for draw in network.head.draws)
    return None if pooled_with_head else shares.node
