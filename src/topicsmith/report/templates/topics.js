views.set("topics", async (part, { topics, relevances }, charts) => {
  const list = choices(part("list"), select);
  const folded = topics.map((topic) => [...topic.words.map(([word]) => word), topic.label].map(fold));
  let current = 0;

  function search() {
    const wanted = typed(part("search"));
    // How far down a topic's words the match is; whole words come before parts of words.
    const depth = (words, word) => {
      if (words.includes(word)) return words.indexOf(word);
      return words.some((own) => own.includes(word)) ? 1000 : Infinity;
    };
    const depths = folded.map((words, n) => wanted.reduce(
      (sum, word) => sum + (word === String(topics[n].number) ? -1 : depth(words, word)), 0));
    const found = [...topics.keys()].filter((n) => depths[n] < Infinity).sort((a, b) => depths[a] - depths[b]);
    list.show(found, (n) => [
      el("span.number", topics[n].number),
      el("b", { dir: "auto" }, topics[n].label),
      el("span.number", percent(topics[n].size)),
      topics[n].coherence !== null && el("small.under", `coherence ${signed(topics[n].coherence)}`),
      bar(topics[n].size / topics[0].size),
    ]);
    const outcome = found.length ? `${counted(found.length, "topic")} found` : "No topic has that among its top words.";
    fill(part("found"), wanted.length && outcome);
    select(wanted.length && found.length ? found[0] : current);
  }

  function showWords() {
    const topic = topics[current], wanted = typed(part("search"));
    const step = part("relevance") ? relevances.indexOf(Number(part("relevance").value)) : 0;
    const words = topic.rankings[step].map((place) => topic.words[place]);
    const widest = Math.max(...words.map(([, , all]) => all));
    fill(part("words"), words.map(([word, own, all]) => el("li",
      el("span.cut", { title: word }, wanted.some((w) => fold(word).includes(w)) ? el("mark", word) : word),
      all ? bar(all / widest, own / widest) : null)));
  }

  function showDocuments({ documents }) {
    fill(part("documents"), documents.length ? documents.map((shown) => el("li",
      shown.title && el("p", { dir: "auto" }, el("b", shown.title)),
      excerpt(shown.excerpt),
      el("small", `Row ${shown.row} · ${Math.round(100 * shown.share)}% this topic`),
    )) : el("li.hint", "No document is typical of this topic."));
  }

  function showMap({ related }) {
    const [discs] = charts.map.data, either = (chosen, other) => topics.map((_, n) => (n === current ? chosen : other));
    const marker = { ...discs.marker, color: either(BLUE, PALE_BLUE) };
    draw(part("map"), [{ ...discs, marker, textfont: { size: 11, color: either("white", INK) } }], charts.map.layout);
    fill(part("related"), related.map((n) => chip(`${topics[n].number} · ${topics[n].label}`, () => select(n))));
  }

  function showShares() {
    const trace = { ...charts.shares.data[current], visible: true };
    if (trace.type === "bar") part("shares").style.height = `${60 + 24 * trace.y.length}px`;
    trace.hovertemplate = trace.type === "bar" ? "%{x:.1%}<extra></extra>" : "%{x}: %{y:.1%}<extra></extra>";
    draw(part("shares"), [trace], { ...structuredClone(charts.shares.layout), showlegend: false });
  }

  function showCharts() {
    if (charts.map) showMap(topics[current]);
    if (charts.shares) showShares();
  }

  function select(n) {
    const topic = topics[(current = n)];
    list.mark(n);
    fill(part("name"), topic.label);
    fill(part("about"), `Topic ${topic.number} · size ${percent(topic.size)}`, topic.coherence !== null
      && ` · coherence ${signed(topic.coherence)} (from −1 to 1: how much its words occur together)`);
    showWords();
    if (part("documents")) showDocuments(topic);
    if (window.Plotly) showCharts();
  }

  part("search").oninput = search;
  part("relevance")?.addEventListener("input", showWords);
  for (const button of part("hierarchy")?.querySelectorAll("button") ?? []) {
    button.onclick = () => {
      select(topics.findIndex((topic) => topic.number === Number(button.dataset.topic)));
      part("detail").scrollIntoView();
    };
  }
  search();
  await plotlyLoaded;
  showCharts();
  part("map")?.on("plotly_click", ({ points }) => select(points[0].pointNumber));
  if (charts.trace) draw(part("trace"), charts.trace.data, charts.trace.layout);
});
