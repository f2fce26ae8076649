// Draws the table, the bars and the plot. Users' text only ever enters through textContent.
"use strict";

const PAGE = 200;
const BARS = 30;
const OUTLIER_FACTOR = 5;
const GRAVITY = ["failed", "slower", "fixed", "known-bug", "ok"];
const COLORS = ["#2f7ed8", "#e08a00", "#2a9d6f", "#a05fc4", "#8a8a8a", "#c9578b", "#3aa6b9"];

const byId = (id) => document.getElementById(id);
const cases = JSON.parse(byId("data").textContent);
const view = { matching: [], rows: PAGE, bars: BARS, column: null, descending: false };

function add(parent, tag, attributes, text) {
  const space = tag === "svg" ? byId("plot").namespaceURI : parent.namespaceURI;
  const element = document.createElementNS(space, tag);
  Object.entries(attributes || {}).forEach(([key, value]) => element.setAttribute(key, value));
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

function figure(value) {
  if (!Number.isFinite(value)) return "";
  return value >= 999.5 ? value.toFixed(0) : value.toPrecision(3);
}

function time(ms) {
  if (!Number.isFinite(ms)) return "";
  if (ms >= 999.5) return figure(ms / 1e3) + " s";
  if (ms >= 0.9995) return figure(ms) + " ms";
  return ms >= 0.9995e-3 ? figure(ms * 1e3) + " µs" : figure(ms * 1e6) + " ns";
}

function quantile(values, share) {
  return values.slice().sort((a, b) => a - b)[Math.floor(share * (values.length - 1) + 0.5)];
}

const title = (item) => (item.name ? item.name + ": " : "") + item.id;
const ratio = (item) => (item.versus ? item.versus.ratio : undefined);
const spread = (item) => (100 * Math.max(item.ms - item.low, item.high - item.ms)) / item.ms;

// Under six samples there is no 95% interval.
function showSpread(percent, item) {
  if (item.busy) return "[busy]";
  if (item.samples < 6) return "n=" + item.samples;
  return percent < 0.05 ? "<0.1%" : "±" + percent.toFixed(1) + "%";
}

// The table

const COLUMNS = [
  { title: "Result", key: (item) => GRAVITY.indexOf(item.gate) + item.result },
  { title: "Case", key: title },
  { title: "Kernel", key: (item) => item.kernel },
  { title: "Logged share", key: (item) => item.share, show: (x) => (100 * x).toFixed(1) + "%" },
  { title: "Calls", key: (item) => item.calls, show: String },
  { title: "Median", key: (item) => item.ms, show: time },
  { title: "95%", key: spread, show: showSpread },
  { title: "GFLOP/s", key: (item) => item.gflops, show: figure },
  { title: "GB/s", key: (item) => item.gbps, show: figure },
  { title: "Time ratio", key: ratio, show: figure },
].filter((column) => !column.show || cases.some((item) => Number.isFinite(column.key(item))));

function toggleDetails(row, item) {
  if (row.nextSibling && !row.nextSibling.classList.contains("case")) {
    row.nextSibling.remove();
    return;
  }
  const details = add(byId("rows"), "tr");
  const repro = item.gate === "ok" && item.repro ? "reproduce: dnnprobe " + item.repro : "";
  const labels = Array.isArray(item.labels) ? "labels: " + item.labels.join(", ") + "\n" : "";
  add(add(details, "td", { colspan: COLUMNS.length }), "pre", {}, labels + (item.details || "") + repro);
  row.after(details);
}

function drawRow(item) {
  const row = add(byId("rows"), "tr", { class: "case", tabindex: 0 });
  add(row, "td", { class: item.result === "PASSED" ? "passed" : item.gate }, item.result);
  const cell = add(row, "td");
  if (item.name) add(cell, "b", {}, item.name);
  add(cell, "code", {}, item.id);
  add(add(row, "td", item.ref ? { class: "ref" } : {}), "code", {}, item.kernel || "");
  COLUMNS.filter((column) => column.show).forEach((column) => {
    const value = column.key(item);
    add(row, "td", { class: "number" }, Number.isFinite(value) ? column.show(value, item) : "");
  });
  row.addEventListener("click", () => toggleDetails(row, item));
  row.addEventListener("keydown", (event) => event.key === "Enter" && toggleDetails(row, item));
}

// Cases without the value come last, whichever way the column is sorted.
function sorted(items) {
  if (!view.column) return items.slice().sort((a, b) => GRAVITY.indexOf(a.gate) - GRAVITY.indexOf(b.gate));
  const key = view.column.key;
  const has = (item) => (view.column.show ? Number.isFinite(key(item)) : Boolean(key(item)));
  const order = view.column.show ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const sign = view.descending ? -1 : 1;
  return items.filter(has).sort((a, b) => sign * order(key(a), key(b))).concat(items.filter((item) => !has(item)));
}

function drawTable() {
  byId("rows").textContent = "";
  sorted(view.matching).slice(0, view.rows).forEach(drawRow);
  byId("more-rows").hidden = view.matching.length <= view.rows;
  byId("shown").textContent = `${Math.min(view.rows, view.matching.length)} shown of ${view.matching.length}`;
}

function drawColumns() {
  COLUMNS.forEach((column) => {
    const header = add(byId("columns"), "th", column.show ? { class: "number" } : {});
    add(header, "button", { type: "button" }, column.title).addEventListener("click", () => {
      view.descending = view.column === column ? !view.descending : Boolean(column.show);
      view.column = column;
      Array.from(byId("columns").children).forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
      drawTable();
    });
  });
}

// The bars

function drawBar(item, place) {
  const { low, high, verdict, id } = item.versus;
  const row = add(byId("bars"), "div", { class: "bar" });
  add(row, "code", id === item.id ? {} : { title: "against " + id }, title(item));
  const picture = add(row, "svg", { class: verdict });
  const [left, right] = [place(1), place(ratio(item))].sort((a, b) => a - b);
  add(picture, "rect", { x: left + "%", width: right - left + "%", y: 3, height: 14 });
  add(picture, "line", { x1: "50%", x2: "50%", y1: -3, y2: 23, opacity: 0.4 });
  const hasInterval = low > 0 && high > 0;
  if (hasInterval) {
    add(picture, "line", { x1: place(low) + "%", x2: place(high) + "%", y1: 10, y2: 10 });
    [low, high].forEach((end) => add(picture, "line", { x1: place(end) + "%", x2: place(end) + "%", y1: 5, y2: 15 }));
  }
  const interval = hasInterval ? ` (${figure(low)} to ${figure(high)})` : "";
  add(row, "span", { class: "number " + verdict }, `${figure(ratio(item))}${interval} ${verdict}`);
}

function drawBars() {
  const compared = view.matching.filter((item) => ratio(item) > 0).sort((a, b) => ratio(b) - ratio(a));
  const reach = compared.reduce((most, item) => Math.max(most, 1.2 * Math.abs(Math.log(ratio(item)))), Math.log(1.5));
  const place = (value) => Math.max(0, Math.min(100, 50 + (50 * Math.log(value)) / reach));
  byId("comparisons").hidden = compared.length === 0;
  byId("more-bars").hidden = compared.length <= view.bars;
  byId("bars").textContent = "";
  const axis = add(byId("bars"), "div", { class: "bar" });
  add(axis, "span");
  const scale = add(axis, "svg");
  ["start", "middle", "end"].forEach((anchor, i) => {
    add(scale, "text", { x: 50 * i + "%", y: 14, "text-anchor": anchor }, figure(Math.exp((i - 1) * reach)));
  });
  compared.slice(0, view.bars).forEach((item) => drawBar(item, place));
}

// The plot

const isPlotted = (item) => item.gflops > 0 && item.gbps > 0 && item.ms > 0;

// A case is expected to take the overhead of the quickest call, plus its work at the rates that
// the better cases of its type reach, or its traffic at the usual bandwidth.
function markOutliers(points) {
  const types = new Map();
  points.forEach((item) => {
    item.type = (/--dt=(\w+)/.exec(item.id) || ["", "f32"])[1].replace(/^[su]8$/, "int8");
    if (!types.has(item.type)) types.set(item.type, []);
    types.get(item.type).push(item);
  });
  const overhead = Math.min(0.005, quantile(points.map((item) => item.ms), 0.1));
  const bandwidth = quantile(points.map((item) => item.gbps), 0.5);
  Array.from(types.values()).forEach((group, index) => {
    const rate = quantile(group.map((item) => item.gflops), 0.75);
    const color = COLORS[index % COLORS.length];
    add(add(byId("legend"), "span", {}, group[0].type + " "), "b", {}, "●").style.color = color;
    group.forEach((item) => {
      const expected = overhead + item.ms * Math.max(item.gflops / rate, item.gbps / bandwidth);
      item.color = color;
      item.lag = item.ms / expected;
      item.isOutlier = item.lag > OUTLIER_FACTOR || Boolean(item.ref);
    });
  });
}

// Draws the grid of a logarithmic axis, and returns the function that places a value on it.
function drawAxis(values, from, to, drawTick) {
  const least = Math.floor(Math.log10(quantile(values, 0)) - 0.05);
  const most = Math.ceil(Math.log10(quantile(values, 1)) + 0.05);
  const place = (value) => from + ((to - from) * (Math.log10(value) - least)) / (most - least);
  for (let power = least; power <= most; power++) drawTick(place(10 ** power), String(Number("1e" + power)));
  return place;
}

function showCase(item) {
  byId("search").value = item.id;
  byId("result").value = "";
  filter();
  byId("search").scrollIntoView({ block: "center" });
}

function drawPlot() {
  const plot = byId("plot");
  const points = view.matching.filter(isPlotted);
  const intensity = (item) => item.gflops / item.gbps;
  byId("throughput").hidden = points.length === 0;
  plot.textContent = byId("outliers").textContent = "";
  if (points.length === 0) return;
  const x = drawAxis(points.map(intensity), 70, 930, (at, label) => {
    add(plot, "line", { x1: at, x2: at, y1: 10, y2: 395 });
    add(plot, "text", { x: at, y: 412, "text-anchor": "middle" }, label);
  });
  const y = drawAxis(points.map((item) => item.gflops), 395, 10, (at, label) => {
    add(plot, "line", { x1: 70, x2: 930, y1: at, y2: at });
    add(plot, "text", { x: 62, y: at + 4, "text-anchor": "end" }, label);
  });
  add(plot, "text", { x: 500, y: 434, "text-anchor": "middle" }, "operations per byte");
  add(plot, "text", { transform: "translate(14 200) rotate(-90)", "text-anchor": "middle" }, "GFLOP/s");

  const outliers = points.filter((item) => item.isOutlier).sort((a, b) => b.lag - a.lag);
  const isCrowded = points.length > 500;
  points.filter((item) => !item.isOutlier).concat(outliers).forEach((item) => {
    const look = item.isOutlier ? { class: "outlier", r: isCrowded ? 4 : 6 } : { r: isCrowded ? 2 : 4.5, opacity: isCrowded ? 0.4 : 0.85 };
    const point = add(plot, "circle", { cx: x(intensity(item)), cy: y(item.gflops), fill: item.color, ...look });
    add(point, "title", {}, `${title(item)}\n${item.kernel}, ${figure(item.gflops)} GFLOP/s`);
    point.addEventListener("click", () => showCase(item));
  });
  outliers.slice(0, 20).forEach((item) => {
    const line = add(byId("outliers"), "p");
    const lag = item.lag > OUTLIER_FACTOR ? `, ${figure(item.lag)} times as long as expected` : "";
    add(line, "code", {}, title(item));
    add(line, "span", { class: "remark" }, ` ${item.kernel}, ${figure(item.gflops)} GFLOP/s${lag}`);
  });
  if (outliers.length > 20) add(byId("outliers"), "p", {}, `and ${outliers.length - 20} more`);
}

// The filter

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const result = byId("result").value;
  view.matching = cases.filter((item) => (!result || item.result === result) && words.every((word) => item.text.includes(word)));
  view.rows = PAGE;
  view.bars = BARS;
  drawTable();
  drawBars();
  drawPlot();
}

function start() {
  const counts = new Map();
  cases.forEach((item) => {
    item.text = [item.name, item.id, item.kernel, item.result, item.labels].join(" ").toLowerCase();
    counts.set(item.result, (counts.get(item.result) || 0) + 1);
  });
  add(byId("result"), "option", { value: "" }, `All results (${cases.length})`);
  counts.forEach((count, result) => add(byId("result"), "option", { value: result }, `${result} (${count})`));
  markOutliers(cases.filter(isPlotted));
  drawColumns();

  let pending = 0;
  byId("search").addEventListener("input", () => {
    clearTimeout(pending);
    pending = setTimeout(filter, 120);
  });
  byId("result").addEventListener("change", filter);
  byId("more-rows").addEventListener("click", () => {
    view.rows *= 3;
    drawTable();
  });
  byId("more-bars").addEventListener("click", () => {
    view.bars *= 3;
    drawBars();
  });
  byId("blocked").hidden = true;
  byId("views").hidden = false;
  filter();
}

start();
