"""Choosing how to score a script's text, from its structure alone."""

from topicsmith.engine.encoding import Documents
from topicsmith.engine.fitted import Fitted
from topicsmith.errors import TopicsmithError
from topicsmith.likelihood.correlated import Correlated
from topicsmith.likelihood.dirichlet import Admixture
from topicsmith.likelihood.generated import Generated
from topicsmith.likelihood.poisson import GammaPoisson
from topicsmith.likelihood.scores import Floats, Request, Scores
from topicsmith.script.network import Family, Kind, Network, Node, Unit

Scorer = Admixture | GammaPoisson | Correlated | Generated


def choose_scorer(fitted: Fitted, prior: Floats | None = None) -> Scorer:
    """`prior` replaces that of the shares, which a fit holds only within the sampler's limits."""
    network, estimates = fitted.encoding.network, fitted.estimates
    node = _share_node(network)
    if node is None or node.labels:
        _require_collapsible(network)
        return Generated(estimates, estimates.means(network.topic_node))
    phi, learnt = fitted.parameters[network.topic_node.name], estimates.fitted.get(node.name, {})
    if node.family is Family.LOGISTIC_NORMAL:
        return Correlated(phi, learnt["mean"], learnt["covariance"])
    prior = estimates.priors[node.prior][0] if prior is None else prior
    if node.family is Family.GAMMA_POISSON:
        return GammaPoisson(phi, prior, learnt["p"], network.text_loop.distinct)
    return Admixture(phi, prior)


def score_text(scorer: Scorer, network: Network, documents: Documents, request: Request) -> Scores:
    if not isinstance(scorer, Generated):
        return scorer.log_likelihood(documents.of(network.text_loop), request)
    if request.method == "exact" and not scorer.independent:
        raise TopicsmithError(
            f"The model `{network.name}` has no exact likelihood: that needs the structure of LDA "
            'or of a mixture. The method "auto" estimates it, with a standard error.'
        )
    return scorer.log_likelihood(documents, request)


def given_columns(network: Network) -> tuple[str, ...]:
    """The list columns that the text's probability is conditional on."""
    loops = network.head, network.text_loop
    entries = [v.column for loop in loops for v in loop.variables if v.kind is Kind.ENTRY]
    labels = [draw.node.labels for loop in loops for draw in loop.draws if draw.node.labels]
    return tuple(dict.fromkeys(entries + labels))


def _share_node(network: Network) -> Node | None:
    """The document's one distribution over topics, if that is all that its text depends on."""
    loop = network.text_loop
    if loop.unit is not Unit.TOKENS or len(loop.draws) != 2 or len(loop.sampled) != 1:
        return None
    shares, emission = loop.draws
    direct = emission.inputs == (shares.output,) and not shares.inputs and not shares.guard
    pooled_with_head = any(draw.node == shares.node for draw in network.head.draws)
    plain = shares.node.local and shares.node.counted and not pooled_with_head
    return shares.node if direct and plain else None


def _require_collapsible(network: Network) -> None:
    for draw in (*network.head.draws, *network.text_loop.draws):
        if draw.node.family is not Family.DIRICHLET:
            cause = (
                "copies from another loop"
                if draw.node.family is Family.COPY
                else f"is {draw.node.family} and does not pick the topic directly"
            )
            raise TopicsmithError(
                f"The model `{network.name}` has no held-out likelihood: its text depends on "
                f"`{draw.node.name}`, which {cause}."
            )
