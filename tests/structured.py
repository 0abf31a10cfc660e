"""The shipped scripts on tiny corpora, each with its story written out by hand."""

import numpy as np
from scipy.special import softmax
from scipy.stats import norm
from stories import Told

from topicsmith.api.catalogue import shipped_script
from topicsmith.engine.updates.logistic_normal import point_mass

BETA, GAMMA = 0.3, 0.6


def ramp(*shape):
    """A prior with no two cells alike."""
    return np.linspace(0.2, 1.1, np.prod(shape)).reshape(shape)


def flat(value, docs):
    return [value] * (1 + max(word for doc in docs for word in doc))


def tokens(docs):
    return [(doc, token) for doc, own in enumerate(docs) for token in own]


def mixture(n_topics, text):
    def story(urns):
        for words in text:
            topic = urns.draw("topic", "pi", ramp(n_topics))
            for word in words:
                urns.observe(word, ("phi", topic), flat(BETA, text))

    priors = {"alpha": ramp(n_topics), "beta": BETA}
    return Told(shipped_script("mixture"), priors, {"text": text}, story, {"n_topics": n_topics})


def pachinko(n_super, n_topics, text, hierarchical=False):
    alpha = ramp(n_super + hierarchical)
    alphas = ramp(n_super + hierarchical, n_topics + hierarchical)[:, ::-1]

    def story(urns):
        for doc, word in tokens(text):
            upper = urns.draw("upper", ("theta", doc), alpha)
            lower = urns.draw("lower", ("thetas", doc, upper), alphas[upper])
            emitter = "topic", lower
            if hierarchical and 0 in (upper, lower):
                emitter = "super-topic or root", upper
            urns.observe(word, emitter, flat(BETA, text))

    script = shipped_script("hierarchical-pachinko" if hierarchical else "pachinko")
    priors = {"alpha": alpha, "alphas": alphas, "beta": BETA}
    return Told(script, priors, {"text": text}, story, {"n_super": n_super, "n_topics": n_topics})


def levels(n_super, n_topics, text):
    alpha, alphas, gamma = ramp(n_super), ramp(n_super, n_topics)[:, ::-1], ramp(3)

    def story(urns):
        for doc, word in tokens(text):
            upper = urns.draw("upper", ("theta", doc), alpha)
            lower = urns.draw("lower", ("thetas", doc, upper), alphas[upper])
            level = urns.draw("level", ("zeta", upper, lower), gamma)
            emitter = ["root", ("super-topic", upper), ("topic", lower)][level]
            urns.observe(word, emitter, flat(BETA, text))

    script = shipped_script("hierarchical-pachinko-1")
    priors = {"alpha": alpha, "alphas": alphas, "gamma": gamma, "beta": BETA}
    return Told(script, priors, {"text": text}, story, {"n_super": n_super, "n_topics": n_topics})


def author_topic():
    text, authors = [[0, 1], [1, 0], [1]], [[2, 0, 1], [1, 2], [2]]

    def story(urns):
        for doc, word in tokens(text):
            author = urns.entry("author", authors[doc])
            urns.observe(word, ("phi", urns.draw("topic", ("theta", author), ramp(2))), [BETA] * 2)

    priors, columns = {"alpha": ramp(2), "beta": BETA}, {"text": text, "authors": authors}
    return Told(shipped_script("author-topic"), priors, columns, story, {"n_topics": 2})


def biterm(n_topics, text, pairs):
    def story(urns):
        for pair in pairs:
            topic = urns.draw("topic", "theta", ramp(n_topics))
            for word in pair:
                urns.observe(word, ("phi", topic), flat(BETA, text))

    script = shipped_script("biterm").replace("15", "2")
    priors = {"alpha": ramp(n_topics), "beta": BETA}
    return Told(script, priors, {"text": text}, story, {"n_topics": n_topics})


def background(n_topics, text):
    def story(urns):
        for doc, word in tokens(text):
            if urns.draw("topical", ("pi", doc), [0.9, 0.4]):
                emitter = "phi", urns.draw("topic", ("theta", doc), ramp(n_topics))
            else:
                emitter = "background", urns.skip("topic")
            urns.observe(word, emitter, flat(BETA, text))

    priors = {"gamma": [0.9, 0.4], "alpha": ramp(n_topics), "beta": BETA}
    script = shipped_script("background-lda")
    return Told(script, priors, {"text": text}, story, {"n_topics": n_topics})


def multi_grain():
    def story(urns):
        for word, segment in (1, 0), (0, 0), (1, 1):
            window = segment + urns.draw("offset", ("psi", segment), ramp(3))
            if urns.draw("grain", ("pi", window), [0.3, 0.5]):
                emitter = "local", urns.draw("aspect", ("aspects", window), [0.4, 0.1])
                urns.skip("topic")
            else:
                emitter = "global", urns.draw("topic", "theta", ramp(2))
                urns.skip("aspect")
            urns.observe(word, emitter, [BETA] * 2)

    script = shipped_script("multi-grain-lda").replace("text, 10", "text, 2")
    priors = {"gamma": ramp(3), "mix": [0.3, 0.5], "alpha": ramp(2), "alpha_local": [0.4, 0.1]}
    sizes = {"n_topics": 2, "n_local": 2}
    return Told(script, priors | {"beta": BETA}, {"text": [[1, 0, 1]]}, story, sizes)


def labelled(text, tags):
    alpha = ramp(len(flat(0, tags)))

    def story(urns):
        for doc, word in tokens(text):
            own = [a if k in tags[doc] or not tags[doc] else 0 for k, a in enumerate(alpha)]
            urns.observe(word, ("phi", urns.draw("topic", ("theta", doc), own)), flat(BETA, text))

    priors = {"alpha": alpha, "beta": BETA}
    return Told(shipped_script("labeled-lda"), priors, {"text": text, "tags": tags}, story)


def _topics(urns, text, n_topics):
    """LDA's part of a story; gives documents x topics, the share of tokens in each."""
    means = np.zeros((len(text), n_topics))
    for doc, word in tokens(text):
        topic = urns.draw("topic", ("theta", doc), ramp(n_topics))
        urns.observe(word, ("phi", topic), flat(BETA, text))
        means[doc, topic] += 1 / len(text[doc])
    return means


def correspondence():
    text, tags = [[0, 1, 0, 1], [1, 0]], [[0, 1], [1]]

    def story(urns):
        means = _topics(urns, text, 2)
        for doc, tag in tokens(tags):
            topic = urns.pick("tag_topic", range(2))
            urns.weigh(means[doc, topic])
            urns.observe(tag, ("psi", topic), [GAMMA] * 2)

    script, priors = shipped_script("correspondence-lda"), {"alpha": ramp(2), "beta": BETA}
    columns = {"text": text, "tags": tags}
    return Told(script, priors | {"gamma": GAMMA}, columns, story, {"n_topics": 2})


SIGNED = """
for word, segment in segments(text, 2):
    doc >> theta | alpha >> a : 3
    >> pi | gamma >> b : 2
    k = a + segment if a - b < 0 else (a - b) * (a - b)
    k >> phi | beta >> word
"""


def signed():
    """Values are stored unsigned, but a difference of two can be negative."""

    def story(urns):
        for word, segment in (0, 0), (1, 0), (0, 1), (0, 1):
            a, b = urns.draw("a", "theta", ramp(3)), urns.draw("b", "pi", ramp(2))
            urns.observe(word, ("phi", a + segment if a < b else (a - b) ** 2), [BETA] * 2)

    priors = {"alpha": ramp(3), "gamma": ramp(2), "beta": BETA}
    return Told(SIGNED, priors, {"text": [[0, 1, 0, 0]]}, story)


SHIFTED = """
for tag in tags:
    doc >> eta | gamma >> kind : 2
    k = kind + 1
    k >> phi | beta >> tag
"""


def shifted():
    """A second loop reaches the text's node by a computed index, which widens its rows."""
    text, tags = [[0, 1, 0], [1]], [[1], [0]]

    def story(urns):
        _topics(urns, text, 3)
        for doc, tag in tokens(tags):
            urns.observe(tag, ("phi", 1 + urns.draw("kind", ("eta", doc), ramp(2))), [BETA] * 2)

    def hold(sampler, _):  # whatever follows the prior in memory must not be read
        prior = sampler.state["theta_prior"]
        sampler.state["theta_prior"] = np.append(prior, np.float32([np.nan] * 16))[: len(prior)]

    priors, columns = {"alpha": ramp(3), "gamma": ramp(2), "beta": BETA}, {"text": text}
    script = shipped_script("lda") + SHIFTED
    return Told(script, priors, columns | {"tags": tags}, story, {"n_topics": 3}, hold=hold)


# One script serves every response, so that they share their kernels.
RESPONSES = """
mean(topic) >> eta ~ linear >> rating
mean(topic) >> nu ~ softmax >> kind
mean(topic) >> xi ~ links >> cites
"""


def responding(families, n_topics=3, text=([0, 1, 0], [], [1, 1], [0])):
    """The named responses have coefficients, and the others none. The last document lacks two."""
    ratings, kinds = [3.0, 9.0, 5.0, None], ["c", "b", "a", None]
    rng = np.random.default_rng(0)
    slopes = 4 + ("linear" in families) * np.linspace(-2, 2, n_topics)
    by_class = ("softmax" in families) * rng.normal(0, 2, (3, n_topics))
    pulls = ("links" in families) * rng.normal(0, 2, (4, n_topics))

    def story(urns):
        for doc, mean in enumerate(_topics(urns, text, n_topics)):
            urns.weigh(np.exp(pulls[doc] @ mean))
            if text[doc] and ratings[doc]:
                urns.weigh(np.exp(-(((ratings[doc] - slopes @ mean) / 1.3) ** 2) / 2))
                urns.weigh(softmax(by_class @ mean)["abc".index(kinds[doc])])

    def hold(sampler, updates):
        linear = updates["eta"]
        linear._publish((slopes - linear._centre) / linear._scale, 1.3 / linear._scale)
        assert np.allclose(linear.result()["slopes"], slopes)
        updates["nu"]._set_slopes(by_class)
        sampler.state["xi_pulls"][:] = pulls[sampler.layout.order]

    others = {"rating": ratings, "kind": kinds, "cites": [["2"], [], ["3"], []]}
    script, priors = shipped_script("lda") + RESPONSES, {"alpha": ramp(n_topics), "beta": BETA}
    return Told(script, priors, {"text": text}, story, {"n_topics": n_topics}, others, hold)


def gaussian():
    text, lat, lon = [[0, 1], [1], [], [0]], [0.0, None, 1.0, 2.0], [1.0, 5.0, -1.0, 0.5]
    means = np.array([[0.0, 0.5], [1.5, -0.5], [1.0, 1.0]])
    deviations = np.array([[1.0, 2.0], [0.7, 1.1], [1.6, 0.9]])
    densities = [
        norm.pdf([x or 0, y], means, deviations).prod(axis=1) for x, y in zip(lat, lon, strict=True)
    ]

    def story(urns):
        _topics(urns, text, 3)
        for doc in 0, 2, 3:
            urns.weigh(densities[doc][urns.draw("point_topic", ("theta", doc), ramp(3))])

    def hold(_, updates):
        updates["mu"]._means, updates["mu"]._variances = means, deviations**2
        updates["mu"]._publish()

    script, priors = shipped_script("gaussian-topics"), {"alpha": ramp(3), "beta": BETA}
    others = {"lat": lat, "lon": lon}
    return Told(script, priors, {"text": text}, story, {"n_topics": 3}, others, hold)


def correlated():
    """The tokens' topics, given each document's log-shares."""
    text, eta = [[0, 1, 0], [1], [1, 0]], np.random.default_rng(0).normal(size=(3, 3))
    shares = softmax(eta, axis=1)

    def story(urns):
        for doc, word in tokens(text):
            urns.weigh(shares[doc, topic := urns.pick("topic", range(3))])
            urns.observe(word, ("phi", topic), [BETA] * 2)

    def hold(sampler, updates):
        updates["theta"]._publish(point_mass(eta[sampler.layout.order]))

    script = shipped_script("correlated-topics")
    return Told(script, {"beta": BETA}, {"text": text}, story, {"n_topics": 3}, hold=hold)


def franchise(text, alpha, gamma):
    """The HDP as a Chinese restaurant franchise. Dishes are numbered as they first appear."""

    def seat(urns, name, sizes, concentration):
        weights = [*sizes, concentration]
        chosen = urns.pick(name, range(len(weights)))
        urns.weigh(weights[chosen] / sum(weights))
        if chosen == len(sizes):
            sizes.append(0)
        sizes[chosen] += 1
        return chosen

    def story(urns):
        tables_serving = []
        for words in text:
            customers, dishes = [], []
            for word in words:
                table = seat(urns, "table", customers, alpha)
                if table == len(dishes):
                    dishes.append(seat(urns, "dish", tables_serving, gamma))
                urns.observe(word, ("phi", urns.pick("topic", [dishes[table]])), flat(BETA, text))

    priors = {"alpha": alpha, "gamma": gamma, "beta": BETA}
    return Told(shipped_script("hdp"), priors, {"text": text}, story)


_BY_DOCUMENT, _CHAINED = ("cluster", "enumerate"), ("eliminate", "independent")
_MIXED, _GENERAL = ("dense", "enumerate"), ("enumerate",)

# Sizes above 8 fill more than one vector, and leave padding that must never be drawn.
STRUCTURES = {
    "mixture": (mixture(3, [[0, 1, 0, 0], [], [1, 2, 1], [2], [0, 0]]), _BY_DOCUMENT),
    "mixture, 11 topics": (mixture(11, [[0, 1, 0], [], [1, 1, 0]]), _BY_DOCUMENT),
    "pachinko": (pachinko(2, 3, [[0, 1, 0], [], [1]]), _CHAINED),
    "hierarchical": (pachinko(2, 2, [[0, 1, 0]], hierarchical=True), _CHAINED),
    "hierarchical, two documents": (pachinko(1, 2, [[0, 1], [1, 0]], hierarchical=True), _CHAINED),
    "levels": (levels(2, 2, [[0, 1], [], [0]]), _GENERAL),
    "levels, 9 topics": (levels(2, 9, [[0, 1]]), _GENERAL),
    "author-topic": (author_topic(), _CHAINED),
    "biterm": (
        biterm(3, [[0, 0, 1, 2], [], [1]], [(0, 0), (0, 1), (0, 1), (0, 2), (1, 2), (1, 1)]),
        _GENERAL,
    ),
    "biterm, 11 topics": (biterm(11, [[0, 0, 1]], [(0, 0), (0, 1), (0, 1)]), _GENERAL),
    "background": (background(2, [[0, 1, 0, 0], [], [1, 2]]), _GENERAL),
    "background, 9 topics": (background(9, [[0, 1], [1]]), _GENERAL),
    "multi-grain": (multi_grain(), _GENERAL),
    "labels": (labelled([[0, 1, 0], [1, 1], [0], [1, 0]], [[2, 0], [], [1], [1, 2]]), _MIXED),
    "ten labels": (labelled([[0, 1], [1, 0]], [[9, 2, 8], [0, 1, 3, 4, 5, 6, 7, 9]]), _MIXED),
    "signed index": (signed(), _GENERAL),
    "shifted index": (shifted(), ("dense",)),
    "correspondence": (correspondence(), _MIXED),
    "linear": (responding(["linear"]), _MIXED),
    "softmax": (responding(["softmax"]), _MIXED),
    "links": (responding(["links"]), _MIXED),
    "all responses": (
        responding(["linear", "softmax", "links"], 11, [[0, 1], [], [1], []]),
        _MIXED,
    ),
    "gaussian": (gaussian(), _MIXED),
    "logistic normal": (correlated(), ("dense",)),
}
