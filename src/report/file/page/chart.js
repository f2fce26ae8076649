// Axes, marks and legends. A chart is drawn at the width that it has, so its text keeps its size.
/* global add, distinct, quantile */
/* exported plain, colorOf, addChart, addMark, addLine, addLegend, addRing, BUSY_KEY */

const COLOR_COUNT = 8;
const LETTER_WIDTH = 6.8;
// Outlines around (0, 0), so that colour is never all that tells two lines apart.
const SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0z",
  "M-3.6-3.6h7.2v7.2h-7.2z",
  "M0-5l4.6 8h-9.2z",
  "M0-5l5 5l-5 5l-5-5z",
  "M0 5l4.6-8h-9.2z",
  "M-1.6-4.6h3.2v3h3v3.2h-3v3h-3.2v-3h-3v-3.2h3z",
  "M5 0l-8 4.6v-9.2z",
];
const BUSY_KEY = { style: 7, isHollow: true, label: "hollow: the machine was busy" };

const plain = (value) => String(Number(value.toPrecision(12)));
const colorOf = (style) => `var(--series-${style % COLOR_COUNT})`;

function linearScale(least, most, room) {
  const rough = (most - least || Math.abs(most) || 1) / room;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.floor(least / step);
  const count = Math.max(1, Math.ceil(most / step + 0.02) - first);
  const ticks = Array.from({ length: count + 1 }, (_, i) => (first + i) * step);
  return { least: ticks[0], most: ticks[count], ticks };
}

function logScale(least, most, room) {
  const factors = Math.log10(most / least) * 3 + 2 > room * 1.5 ? [1] : [1, 2, 5];
  const steps = [];
  for (let power = Math.floor(Math.log10(least)) - 1; power <= Math.log10(most) + 2; power++) {
    factors.forEach((factor) => steps.push(factor * 10 ** power));
  }
  const ticks = steps.filter((_, i) => steps[i + 1] > least / 1.05 && steps[i - 1] < most * 1.05);
  return { least: ticks[0], most: ticks[ticks.length - 1], ticks };
}

// An axis has `values`, and may have `isLog`, `label`, `show` for its ticks, and `ticksAtValues`.
// A linear one with round ticks includes 0, unless it `isCropped`.
function makeScale(axis, room) {
  const [least, most] = [quantile(axis.values, 0), quantile(axis.values, 1)];
  if (axis.ticksAtValues) return { least, most, ticks: distinct(axis.values).sort((a, b) => a - b) };
  if (axis.isLog) return logScale(least, most, room);
  return linearScale(axis.isCropped ? least : Math.min(least, 0), most, room);
}

function placer(scale, isLog, from, to) {
  const warp = isLog ? Math.log : Number;
  const span = warp(scale.most) - warp(scale.least);
  return (value) => from + (to - from) * (span ? (warp(value) - warp(scale.least)) / span : 0.5);
}

// Keeps every n-th tick, for the least n at which no labels touch. Uneven ticks are kept as they fit.
function thin(ticks, place, sizeOf) {
  const fits = (a, b) => Math.abs(place(b) - place(a)) >= (sizeOf(a) + sizeOf(b)) / 2;
  for (let n = 1; n <= ticks.length / 4 || n === 1; n++) {
    const kept = ticks.filter((_, i) => i % n === 0);
    if (kept.every((tick, i) => !i || fits(kept[i - 1], tick))) return kept;
  }
  const kept = [];
  ticks.forEach((tick) => (!kept.length || fits(kept[kept.length - 1], tick)) && kept.push(tick));
  return kept;
}

// Adds a chart with its grid. Returns its element, its edges, and the functions that place a value.
function addChart(parent, xAxis, yAxis, height) {
  const width = Math.max(parent.clientWidth, 260);
  const [showX, showY] = [xAxis.show || plain, yAxis.show || plain];
  const [top, bottom] = [12, height - (xAxis.label ? 42 : 24)];
  const yScale = makeScale(yAxis, Math.max(5, (bottom - top) / 45));
  const widthOf = (text) => LETTER_WIDTH * text.length;
  const left = (yAxis.label ? 30 : 10) + Math.max(...yScale.ticks.map((tick) => widthOf(showY(tick))));
  const right = width - 6;
  const xScale = makeScale(xAxis, (right - left) / 70);
  const inset = Math.max(12, widthOf(showX(xScale.most)) / 2);
  const x = placer(xScale, xAxis.isLog, left + (xAxis.ticksAtValues ? inset : 0), right - inset);
  const y = placer(yScale, yAxis.isLog, bottom, top);
  const name = `${yAxis.label || "time"} against ${xAxis.label || "date"}`;
  const svg = add(parent, "svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name });
  thin(xScale.ticks, x, (tick) => widthOf(showX(tick)) + 10).forEach((tick) => {
    add(svg, "line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: bottom });
    add(svg, "text", { x: x(tick), y: bottom + 17, "text-anchor": "middle" }, showX(tick));
  });
  thin(yScale.ticks, y, () => 18).forEach((tick) => {
    add(svg, "line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) });
    add(svg, "text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, showY(tick));
  });
  const middle = { class: "label", "text-anchor": "middle" };
  const note = (axis) => axis.label + (axis.isLog ? " (log scale)" : "");
  if (xAxis.label) add(svg, "text", { x: (left + right) / 2, y: height - 6, ...middle }, note(xAxis));
  if (yAxis.label) add(svg, "text", { transform: `translate(12 ${(top + bottom) / 2}) rotate(-90)`, ...middle }, note(yAxis));
  return { svg, x, y, left, right, top, bottom, xScale, yScale };
}

// `look` may have `scale`, `isHollow`, a `tip`, and `onClick`.
function addMark(svg, x, y, style, look = {}) {
  const color = colorOf(style);
  const place = { transform: `translate(${x.toFixed(1)} ${y.toFixed(1)}) scale(${look.scale || 1})` };
  const paint = { class: "mark", fill: look.isHollow ? "var(--paper)" : color, stroke: color };
  const mark =
    style % SHAPES.length === 0 && look.tip
      ? add(svg, "circle", { r: 4, ...place, ...paint })
      : add(svg, "path", { d: SHAPES[style % SHAPES.length], ...place, ...paint });
  if (look.tip) add(mark, "title", {}, look.tip);
  if (look.onClick) mark.addEventListener("click", look.onClick);
  return mark;
}

function addRing(svg, x, y, kind, radius = 10) {
  const arc = `a${radius} ${radius} 0 1 0`;
  add(svg, "path", { class: "ring " + kind, d: `M${x - radius} ${y}${arc} ${2 * radius} 0${arc} ${-2 * radius} 0` });
}

function addLine(svg, places, style) {
  const points = places.map((place) => place.map((value) => value.toFixed(1))).join(" ");
  const dashes = style >= COLOR_COUNT ? { "stroke-dasharray": "6 3" } : {};
  add(svg, "polyline", { class: "line", points, stroke: colorOf(style), ...dashes });
}

// Each key has a `label`, and a `style` or the kind of a `ring`. It may be `isLine` or `isHollow`.
function addLegend(parent, keys) {
  const legend = add(parent, "div", { class: "legend" });
  keys.forEach((key) => {
    const entry = add(legend, "span");
    const icon = add(entry, "svg", { viewBox: "-13 -9 26 18", "aria-hidden": true });
    if (key.isLine) addLine(icon, [[-13, 0], [13, 0]], key.style);
    if (key.ring) addRing(icon, 0, 0, key.ring, 8);
    else addMark(icon, 0, 0, key.style, key);
    add(entry, "span", {}, key.label);
  });
}
