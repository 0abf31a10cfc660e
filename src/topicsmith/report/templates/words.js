views.set("words", (part, { words, links, cliques }) => {
  const MOST_LISTED = 200, MOST_DRAWN = 20, MOST_ROWS = 15;
  const list = choices(part("list"), select), folded = words.map(([word]) => fold(word));
  const linksOf = words.map(() => []);
  for (const link of links) for (const end of link.slice(0, 2)) linksOf[end].push(link);
  let current = 0;

  function move(n) {
    select(n);
    part("detail").scrollIntoView({ block: "nearest" });
    part("graph").querySelector(".centre").focus({ preventScroll: true });
  }

  function search() {
    const wanted = typed(part("search")), exact = (n) => wanted.includes(folded[n]);
    const found = [...words.keys()]
      .filter((n) => !wanted.length || wanted.some((word) => folded[n].includes(word)))
      .sort((a, b) => exact(b) - exact(a));
    list.show(found.slice(0, MOST_LISTED), (n) => [
      el("b.wide", words[n][0]), el("span.number", counted(linksOf[n].length, "link")),
    ]);
    const some = found.length > MOST_LISTED ? `The commonest ${MOST_LISTED} of ` : "";
    fill(part("found"), found.length ? some + counted(found.length, "word") : "The graph has no such word.");
    select(wanted.length && found.length ? found[0] : current);
  }

  function showTables() {
    const all = part("scope").value === "all";
    const word = (n) => el("button.link", { onclick: () => move(n) }, words[n][0]);
    fill(part("links"), (all ? links : linksOf[current]).slice(0, MOST_ROWS).map(([a, b, together, gain, lift]) =>
      el("tr", el("td.text", word(b === current ? b : a), " – ", word(b === current ? a : b)),
        el("td", whole(together)), el("td", `${lift.toFixed(lift < 10 ? 1 : 0)}×`), el("td", whole(Math.round(gain))))));
    const shown = cliques.filter((clique) => all || clique.includes(current)).slice(0, MOST_ROWS - 5);
    fill(part("cliques"), shown.length
      ? shown.map((clique) => el("li.chips", clique.map((n) => chip(words[n][0], () => move(n)))))
      : el("li.hint", "None of three or more words."));
  }

  function select(n) {
    const [word, nDocuments] = words[(current = n)], drawn = linksOf[n].slice(0, MOST_DRAWN);
    const ends = drawn.map(([a, b]) => (a === n ? b : a));
    list.mark(n);
    fill(part("name"), word);
    fill(part("about"), `In ${counted(nDocuments, "document")} · ${counted(linksOf[n].length, "link")}`,
      drawn.length < linksOf[n].length && `, of which the strongest ${drawn.length} are drawn`);
    const asides = ends.flatMap((end, from) => linksOf[end]
      .filter(([a, b]) => a === end && ends.includes(b)).map(([, b]) => [from, ends.indexOf(b)]));
    graph(part("graph"), word, drawn.map(([, , , gain, lift], at) => ({
      label: words[ends[at]][0],
      go: () => select(ends[at]),
      width: 1 + 4 * Math.sqrt(gain / drawn[0][3] || 0),
      dashed: lift < 1,
    })), asides);
    showTables();
  }

  part("search").oninput = search;
  part("scope").onchange = showTables;
  search();
});
