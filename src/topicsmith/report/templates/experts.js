views.set("experts", (part, data) => {
  const MOST_LISTED = 25, MOST_SUGGESTED = 5, MOST_AROUND_TAG = 10;
  const UNLISTED = 0.6; // of a term's last score, for an author who is not among its experts
  const { authors, tags, topics } = data, titles = new Map(data.titles);
  const words = new Map(data.words.map(([word, experts]) => [fold(word), experts]).reverse());
  const commonest = data.words.map(([word]) => fold(word)), names = authors.map(([name]) => fold(name));
  const list = choices(part("list"), (n) => go("author", n)), picked = new Set(), path = [];
  const titleOf = (row) => titles.get(row) ?? `Row ${row}`;
  let evidence = new Map();

  function known(word) {
    const shortest = data.stem ? Math.max(3, word.length - 6) : word.length;
    for (let end = word.length; end >= Math.min(shortest, word.length); end--) {
      const forms = [word.slice(0, end), data.stem && word.slice(0, end).replace(/y$/, "i")];
      const form = forms.find((own) => words.has(own));
      if (form) return form;
    }
  }

  /** The authors for these [label, experts], best first. Also records each one's evidence. */
  function rank(terms) {
    const scores = new Map();
    evidence = new Map();
    for (const [label, experts] of terms) {
      for (const [author, score, row] of experts) {
        scores.set(author, (scores.get(author) ?? 0) + score - UNLISTED * experts.at(-1)[1]);
        evidence.set(author, [...(evidence.get(author) ?? []), { label, row }]);
      }
    }
    return [...scores.keys()].sort((a, b) => scores.get(b) - scores.get(a));
  }

  function search() {
    const pieces = typed(part("search"));
    const wanted = pieces.flatMap((piece) => (known(piece) ? piece : piece.match(/#?[\p{L}\p{M}\p{N}_]+/gu) ?? piece));
    const unknown = wanted.filter((word) => !known(word));
    const terms = [...new Set(wanted.map(known))].filter(Boolean).map((word) => [word, words.get(word)]);
    const chosen = part("tags")?.value, wantedTags = new Set(chosen ? [...picked, Number(chosen)] : picked);
    terms.push(...[...wantedTags].map((n) => [`tag ${tags[n][0]}`, tags[n][1]]));
    const prolific = (numbers) => numbers.sort((a, b) => authors[b][1] - authors[a][1]);
    const named = prolific([...authors.keys()].filter((n) => pieces.every((piece) => names[n].includes(piece))));
    const byName = !wantedTags.size && (!terms.length || (unknown.length > 0 && named.length > 0));
    const ranked = rank(byName ? [] : terms), found = byName ? named : ranked;
    list.show(found.slice(0, MOST_LISTED), (n, place) => [
      el("span.number", place + 1),
      el("b", { dir: "auto" }, authors[n][0]),
      el("span.number", counted(authors[n][1], "doc")),
      terms.length > 1 && !byName && el("small.under.cut", `Matches ${evidence.get(n).map(({ label }) => label).join(", ")}`),
      !byName && el("small.under.cut", titleOf(evidence.get(n)[0].row)),
    ]);
    let outcome = unknown.length ? `Not among this page's words: ${unknown.join(", ")}.` : "";
    if (byName && found.length) outcome = pieces.length ? "Authors with that name" : "Authors with most documents";
    fill(part("found"), outcome || (!found.length && "Nobody matches."));
    const last = wanted.at(-1), complete = (word) => () => {
      part("search").value = [...wanted.slice(0, -1), word].join(" ");
      part("search").focus();
      search();
    };
    const endings = unknown.includes(last) ? commonest.filter((word) => word.startsWith(last)) : [];
    const exactName = byName ? [] : named.filter((n) => names[n].split(/[\s,]+/).includes(last));
    fill(part("suggested"), endings.slice(0, MOST_SUGGESTED).map((word) => chip(word, complete(word))),
      exactName.slice(0, MOST_SUGGESTED).map((n) => chip(authors[n][0], () => go("author", n))));
    fill(part("picked"), [...picked].map((n) => Object.assign(
      chip(`${tags[n][0]} ×`, () => { picked.delete(n); part("tags").focus(); search(); }),
      { ariaLabel: `Remove the tag ${tags[n][0]}` })),
    chosen && chip("+ Another tag", () => { picked.add(Number(chosen)); part("tags").value = ""; part("tags").focus(); search(); }));
    if (found.length) {
      path.length = 0;
      go("author", found[0]);
    }
  }

  function around(kind, n) {
    if (kind === "topic") return ["Its leading authors and tags", { author: topics[n][1], tag: topics[n][2] }];
    if (kind === "tag") {
      const author = tags[n][1].slice(0, MOST_AROUND_TAG).map(([expert]) => expert);
      return ["This tag's experts and topics", { author, topic: tags[n][2] }];
    }
    const [, nDocuments, topic, tag, author] = authors[n];
    return [`${counted(nDocuments, "document")} · main co-authors, topics and tags`, { author, topic, tag }];
  }

  function showDocuments(n) {
    const matches = evidence.get(n) ?? [], rows = new Set([...matches.map(({ row }) => row), ...authors[n][5]]);
    part("evidence").hidden = !rows.size;
    fill(part("documents"), [...rows].map((row) => {
      const labels = matches.filter((match) => match.row === row).map(({ label }) => label);
      return el("li", el("p", { dir: "auto" }, titleOf(row)),
        labels.length > 0 && el("small", "Best match for ", el("mark", labels.join(", "))));
    }));
  }

  function go(kind, n) {
    const labelOf = (own, number) => ({ author: authors, tag: tags, topic: topics })[own][number][0];
    const [about, linked] = around(kind, n);
    part("back").hidden = path.push([kind, n]) < 2;
    list.mark(kind === "author" ? n : null);
    fill(part("name"), labelOf(kind, n));
    fill(part("about"), about);
    graph(part("graph"), labelOf(kind, n), Object.entries(linked).flatMap(([other, numbers]) =>
      numbers.map((number) => ({ label: labelOf(other, number), kind: other, go: () => go(other, number) }))));
    if (kind === "author") showDocuments(n);
    else part("evidence").hidden = true;
  }

  if (part("tags")) {
    const inOrder = [...tags.keys()].sort((a, b) => tags[a][0].localeCompare(tags[b][0]));
    fill(part("tags"), new Option("Pick a tag…", ""), inOrder.map((n) => new Option(tags[n][0], n)));
    part("tags").onchange = search;
  }
  part("back").onclick = () => go(...path.splice(-2)[0]);
  part("search").oninput = search;
  search();
});
