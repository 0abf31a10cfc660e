views.set("events", async (part, { events, close }, { map, timeline }) => {
  const list = choices(part("list"), visit), spots = map.data[1], spans = timeline.data[1];
  const distance = (metres) => (metres < 1000 ? `${whole(metres)} m` : `${whole(metres / 1000)} km`);
  const instant = (clock) => Date.parse(`${clock.replace(" ", "T")}${clock.length > 10 ? "" : "T00:00"}Z`);
  const within = (value, [low, high], slack = 0) => value + slack >= low && value - slack <= high;
  const far = { density: { ...map.data[0] }, ranges: [[...map.layout.xaxis.range], [...map.layout.yaxis.range]] };
  const plots = [part("map"), part("timeline")];
  let current = 0, kept = new Set(), area = null, period = null, framing = far;

  function matches(n) {
    return typed(part("search")).every((word) => events[n].words.some((own) => fold(own).includes(word)))
      && (!area || (within(spots.x[n], area[0]) && within(spots.y[n], area[1])))
      && (!period || within(instant(spans.x[n]), period, spans.error_x.array[n]));
  }

  /** Shows the whole map, or the part where most events are. */
  function frame(wanted) {
    const { density: { z, x0, y0, dx, dy }, ranges: [across, up] } = (framing = wanted);
    fill(part("zoom"), wanted === far ? "Most events" : "Whole map");
    Plotly.update(plots[0], { z: [z], x0, y0, dx, dy }, { "xaxis.range": [...across], "yaxis.range": [...up] }, 0);
  }

  function filter() {
    part("reset").hidden = !area && !period;
    if (!events.length) return;
    kept = new Set([...events.keys()].filter(matches));
    list.show([...kept], (n) => [
      el("span.number", events[n].number),
      el("b", { dir: "auto" }, events[n].label),
      el("span.number", counted(events[n].users, "user")),
      el("small.under", events[n].when),
    ]);
    fill(part("found"), kept.size < events.length && `${kept.size} of ${counted(events.length, "event")}`);
    select(kept.has(current) || !kept.size ? current : [...kept][0]);
  }

  function select(n) {
    const event = events[(current = n)], [x, y, reach] = [spots.x[n], spots.y[n], event.radius / 1000];
    list.mark(n);
    fill(part("name"), event.label);
    fill(part("when"), `Event ${event.number} · ${event.when} to ${event.until}`);
    fill(part("figures"), figures([
      ["Users", whole(event.users)], ["Posts", whole(event.posts)], ["Lasted", event.lasted],
      ...(x === null ? [] : [["Radius", distance(event.radius)], ["Place", event.place.map((d) => d.toFixed(4)).join(", ")]]),
    ]));
    fill(part("words"), event.words.map((word) => el("span.chip.cut", word)));
    fill(part("examples"), event.examples.map((parts) => el("li", excerpt(parts))));
    if (!window.Plotly) return;
    // The chosen event has a shape and a number as well as a colour, and is drawn over the others.
    const opacity = [...events.keys()].map((other) => (kept.has(other) ? 0.85 : 0.15));
    const marking = (trace) => ({
      "marker.opacity": [opacity, 1], x: [trace.x, [trace.x[n]]], y: [trace.y, [trace.y[n]]], text: ["", `${event.number}`],
    });
    const ring = { type: "circle", x0: x - reach, x1: x + reach, y0: y - reach, y1: y + reach, line: { color: ORANGE, width: 1 } };
    Plotly.update(plots[0], marking(spots), { shapes: x === null ? [] : [ring] }, [1, 2]);
    Plotly.update(plots[1], marking(spans), {}, [1, 2]);
  }

  function visit(n) {
    select(n);
    const inSight = (ranges) => within(spots.x[n], ranges[0]) && within(spots.y[n], ranges[1]);
    if (window.Plotly && close && !area && !inSight(framing.ranges)) frame(far);
  }

  function showScale() {
    const [low, high] = plots[0].layout.xaxis.range;
    const perPixel = (1000 * (high - low)) / plots[0].clientWidth, most = 110 * perPixel;
    const length = [5, 2, 1].map((n) => n * 10 ** Math.floor(Math.log10(most))).find((n) => n <= most);
    if (!length) return;
    part("scale").style.width = `${length / perPixel}px`;
    fill(part("scale"), distance(length));
  }

  function reset() {
    area = period = null;
    frame(framing);
    Plotly.relayout(plots[1], { "xaxis.autorange": true });
    filter();
  }

  const chosen = (yaxis) => ({
    type: "scatter", mode: "markers+text", x: [], y: [], yaxis, hoverinfo: "skip", cliponaxis: yaxis === "y",
    marker: { symbol: "diamond", size: 24, color: "#b84f00", line: { color: "white", width: 1.5 } },
    textfont: { color: "white", size: 11 },
  });
  filter();
  await plotlyLoaded;
  map.layout.xaxis.visible = map.layout.yaxis.visible = false;
  map.layout.margin = { l: 0, r: 0, t: 0, b: 0 };
  timeline.layout.margin.t = 18;
  draw(plots[0], [...map.data, chosen("y")], map.layout, { doubleClick: false });
  draw(plots[1], [...timeline.data, chosen("y2")], timeline.layout, { doubleClick: false });
  for (const plot of plots) {
    plot.on("plotly_click", ({ points }) => visit(points[0].pointNumber));
    plot.on("plotly_relayout", (change) => {
      if (!("xaxis.range[0]" in change || "yaxis.range[0]" in change)) return;
      const { xaxis, yaxis } = plot.layout;
      if (plot === plots[0]) area = [[...xaxis.range], [...yaxis.range]];
      else period = xaxis.range.map(instant);
      filter();
    });
  }
  plots[0].on("plotly_afterplot", showScale);
  part("search")?.addEventListener("input", filter);
  part("reset").onclick = reset;
  part("zoom").hidden = !close;
  part("zoom").onclick = () => {
    area = null;
    frame(framing === far ? close : far);
    filter();
  };
  if (close) frame(close);
  showScale();
  if (events.length) visit(current);
});
