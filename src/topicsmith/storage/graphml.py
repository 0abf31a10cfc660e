"""Graphs to GraphML, which Gephi, Cytoscape, igraph and networkx open."""

from __future__ import annotations

import re
from pathlib import Path

from topicsmith.deferred import pl
from topicsmith.storage.atomic import replacing

_NOT_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


def write_graphml(nodes: pl.DataFrame, edges: pl.DataFrame, path: Path) -> None:
    """An undirected graph. Columns other than `id`, `source` and `target` become attributes."""
    from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    graph = Element("graph", edgedefault="undirected")
    for kind, table, own in (("node", nodes, ["id"]), ("edge", edges, ["source", "target"])):
        data = table.drop(own).schema
        for name, dtype in data.items():
            type_name = "long" if dtype.is_integer() else "double" if dtype.is_float() else "string"
            described = {"for": kind, "attr.name": name, "attr.type": type_name}
            SubElement(root, "key", described, id=f"{kind}_{name}")
        for row in table.iter_rows(named=True):
            item = SubElement(graph, kind, {name: _text(row[name]) for name in own})
            for name in data:
                SubElement(item, "data", key=f"{kind}_{name}").text = _text(row[name])
    root.append(graph)
    indent(root)
    with replacing(path) as file:
        ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)


def _text(value: object) -> str:
    """With control characters spelled out, as XML cannot hold most of them even escaped."""
    return _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], str(value))
