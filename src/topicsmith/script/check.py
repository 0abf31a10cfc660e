"""Script text to a checked network, which is kept between runs: Lark takes long to start."""

import pickle
from dataclasses import replace
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path

from topicsmith.script.network import Network
from topicsmith.script.source import Source
from topicsmith.storage.cache import keep, recall


@lru_cache(maxsize=64)
def read_network(text: str, label: str = "script") -> Network:
    """The network that a script describes. `label` names the script in errors."""
    source = Source("\n".join(text.removeprefix("\ufeff").splitlines()), label)
    key = repr((source.text, _language()))
    if (kept := recall(key)) is not None:
        network: Network = pickle.loads(kept)
        return replace(network, source=source)
    from topicsmith.script.rules import checked_network

    network = checked_network(source)
    keep(key, pickle.dumps(network))
    return network


@cache
def _language() -> str:
    """A hash of the code that reads scripts."""
    modules = sorted(Path(__file__).parent.glob("*.py"))
    return sha256(b"".join(map(Path.read_bytes, modules))).hexdigest()
