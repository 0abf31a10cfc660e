// The parts that views share. Users' text only ever becomes text nodes.

const views = new Map();
// Plotly comes last and takes most of a second to start, so views show their text without it.
const plotlyLoaded = new Promise((done) => addEventListener("DOMContentLoaded", done));
const BLUE = "#0072b2", PALE_BLUE = "#a9cfe8", ORANGE = "#d55e00", INK = "#1c2733";

/** An element, as in el("span.number", "3") or el("button", {onclick}, "Go"). */
function el(name, ...contents) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const part of contents.flat()) {
    if (part?.constructor === Object) Object.assign(element, part);
    else if (part || part === 0) element.append(part);
  }
  return element;
}

const fill = (element, ...contents) => element.replaceChildren(...contents.flat().filter(Boolean));
const whole = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(share < 0.001 ? 2 : 1)}%`;
const signed = (number) => (Math.round(100 * number) / 100 + 0).toFixed(2).replace("-", "−");
const fold = (text) => text.normalize("NFKC").toLowerCase().replaceAll("ß", "ss").replaceAll("ς", "σ");
const typed = (input) => fold(input.value).split(/[\s,;]+/).filter(Boolean);
const chip = (label, onclick) => el("button.chip.cut", { onclick, dir: "auto" }, label);

/** Bars over each other, each a share of the full width. */
const bar = (...shares) => el("span.bar", shares.map((share) => el("i", { style: `width:${100 * share}%` })));

/** A passage given as plain and marked text in turn. */
const excerpt = (parts) => el("p", { dir: "auto" }, parts.map((part, n) => (n % 2 ? el("mark", part) : part)));

const figures = (pairs) => pairs.map(([name, value]) => el("div", el("dt", name), el("dd", value)));

/** Draws a chart, or draws it again. The layout may be changed in place by Plotly. */
function draw(element, data, layout, config = {}) {
  return Plotly.react(element, data, layout, { responsive: true, displayModeBar: false, showTips: false, ...config });
}

/** A list with one current item. It is one tab stop, and the arrow keys move within it. */
function choices(list, choose) {
  let buttons = new Map();
  list.onkeydown = (event) => {
    const keys = [...buttons.keys()], at = keys.findIndex((key) => buttons.get(key) === event.target);
    const to = keys[{ ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: keys.length - 1 }[event.key]];
    if (to === undefined) return;
    event.preventDefault();
    buttons.get(to).focus();
    choose(to);
  };
  return {
    show(keys, contents) {
      buttons = new Map(keys.map((key, n) => [
        key, el("button", { onclick: () => choose(key), tabIndex: n ? -1 : 0 }, contents(key, n)),
      ]));
      fill(list, [...buttons.values()].map((button) => el("li", button)));
      list.scrollTop = 0;
    },
    mark(current) {
      const chosen = buttons.get(current);
      for (const button of buttons.values()) {
        button.ariaCurrent = String(button === chosen);
        if (chosen) button.tabIndex = button === chosen ? 0 : -1;
      }
      if (!chosen) return;
      // Not scrollIntoView, which would move the whole page as well.
      const least = chosen.offsetTop + chosen.offsetHeight - list.clientHeight;
      list.scrollTop = Math.min(Math.max(list.scrollTop, least), chosen.offsetTop);
    },
  };
}

/** A node among its neighbours: {label, kind, go, width, dashed}. `asides` pairs linked neighbours. */
function graph(element, centre, neighbours, asides = []) {
  const hadFocus = element.contains(document.activeElement);
  const onRight = Math.ceil(neighbours.length / 2);
  const places = neighbours.map((_, n) => {
    const [side, row, rows] = n < onRight ? [1, n, onRight] : [-1, n - onRight, neighbours.length - onRight];
    const down = (2 * row + 1) / rows - 1;
    return [50 + side * (34 - 17 * down ** 2), 50 + 50 * down];
  });
  const svg = (tag, attributes) => {
    const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    return shape;
  };
  const lines = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true });
  for (const [a, b] of asides) {
    const bend = [0, 1].map((axis) => 25 + (places[a][axis] + places[b][axis]) / 4);
    lines.append(svg("path", { class: "aside", d: `M${places[a]}Q${bend} ${places[b]}` }));
  }
  neighbours.forEach(({ width = 1.2, dashed }, n) => {
    lines.append(svg("path", { class: dashed ? "dashed" : "", d: `M50,50L${places[n]}`, "stroke-width": width }));
  });
  const at = ([x, y]) => ({ style: `left:${x}%;top:${y}%`, dir: "auto" });
  const middle = el("span.vertex.centre", at([50, 50]), { tabIndex: -1 }, centre);
  fill(element, lines, middle, neighbours.map(({ label, kind = "plain", go }, n) =>
    el(`button.vertex.cut.${kind}`, at(places[n]), { onclick: go, title: label }, label)));
  if (hadFocus) middle.focus({ preventScroll: true });
}

/** Shows a view, which is drawn the first time. */
function show(kind) {
  for (const tab of document.querySelectorAll("nav button")) tab.ariaCurrent = String(tab.dataset.view === kind);
  for (const section of document.querySelectorAll(".view")) section.hidden = section.id !== kind;
  const section = document.getElementById(kind);
  const part = (name) => section.querySelector(`[data-part=${name}]`);
  const { data, charts } = views.has(kind) ? JSON.parse(section.querySelector("script").textContent) : {};
  views.get(kind)?.(part, data, charts);
  if (!views.delete(kind)) dispatchEvent(new Event("resize"));
}

function start() {
  for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => show(tab.dataset.view);
  const kinds = [...document.querySelectorAll(".view")].map((section) => section.id);
  show(kinds.find((kind) => `#${kind}` === location.hash) ?? kinds[0]);
  scrollTo(0, 0);
}
