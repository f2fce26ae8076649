// Lines against a swept size or thread count, one for each other setting.
/* global add, addMore, byId, figure, percent, time, title, distinct, groupBy, quantile, plain, showCase */
/* global addChart, addLegend, addLine, addMark, addRing, BUSY_KEY, findSweeps, chooseSweeps, isGap */
/* exported startSweeps, drawSweeps */

const FIRST_PANELS = 6;
const USUAL_LINES = 8;
const MOST_LINES = 16;
const MOST_TICKS = 24;
const LISTED_CHANGES = 6;
const BARE_SETTINGS = ["precision", "kernel", "library", "dt", "isa", "alg", "dir"];
const MEASURES = [
  { label: "GFLOP/s", of: (item) => item.gflops, show: figure },
  { label: "GB/s", of: (item) => item.gbps, show: figure },
  { label: "median time", of: (item) => item.ms, show: time, tick: (ms) => time(ms, plain), isLog: true },
  { label: "share of the roof", of: (item) => item.roof.share, show: percent, tick: (x) => plain(100 * x) + "%" },
  { label: "SQNR in dB", of: (item) => item.sqnr, isAccuracy: true, show: figure },
];
const sweeping = { items: null, sweeps: [] };

function describeSetting(key, value) {
  if (value === undefined) return "no " + key;
  if (key === "threads") return value + (value === 1 ? " thread" : " threads");
  return BARE_SETTINGS.includes(key) ? String(value) : `${key}=${value}`;
}

const describeLine = (line, keys) => keys.map((key) => describeSetting(key, line.settings.get(key))).join(", ");
const countKinds = (lines, keys) => new Set(lines.map((line) => describeLine(line, keys))).size;
const pointsOf = (lines) => [].concat(...lines.map((line) => line.points));

// The settings that differ among the lines. A library's path counts only if nothing else will do.
function findVaried(lines) {
  const all = new Set();
  lines.forEach((line) => line.settings.forEach((_, key) => all.add(key)));
  const keys = Array.from(all).filter((key) => countKinds(lines, [key]) > 1);
  const others = keys.filter((key) => key !== "path");
  return countKinds(lines, others) === lines.length ? others : keys;
}

// The first settings tell a panel's lines apart, as far as colours go round. The rest make panels.
function makePanels(sweep) {
  const varied = findVaried(sweep.lines);
  const inLegend = [];
  varied.forEach((key) => {
    const kinds = countKinds(sweep.lines, [...inLegend, key]);
    if (!inLegend.length || kinds <= Math.max(USUAL_LINES, countKinds(sweep.lines, inLegend))) inLegend.push(key);
  });
  const inTitle = varied.filter((key) => !inLegend.includes(key));
  const labels = distinct(sweep.lines.map((line) => describeLine(line, inLegend)));
  const styles = new Map(labels.map((label, i) => [label, i]));
  const panels = [];
  groupBy(sweep.lines, (line) => describeLine(line, inTitle)).forEach((group) => {
    for (let first = 0; first < group.length; first += MOST_LINES) {
      const lines = group.slice(first, first + MOST_LINES).map((line, i) => {
        const label = describeLine(line, inLegend);
        return { ...line, label, style: labels.length > MOST_LINES ? i : styles.get(label) };
      });
      const isSize = (key, value) => value === sweep.key || (Number.isInteger(value) && value > 1 && !/^(seed|threads)$/.test(key));
      const isTelling = ([key, value]) => !varied.includes(key) && (/^(precision|dt|alg|attr_.*)$/.test(key) || isSize(key, value));
      const shared = Array.from(lines[0].settings).filter(isTelling).map(([key]) => key);
      panels.push({ sweep, lines, caption: describeLine(lines[0], [...inTitle, ...shared]) });
    }
  });
  return panels.filter((panel) => chooseMeasure(pointsOf(panel.lines)));
}

// Whether the values are spread more evenly on a logarithmic axis than on a linear one.
function isGeometric(values) {
  const xs = distinct(values).sort((a, b) => a - b);
  const widestGap = (warp) =>
    xs.reduce((most, x, i) => Math.max(most, i && warp(x) - warp(xs[i - 1])), 0) / (warp(xs[xs.length - 1]) - warp(xs[0]));
  return xs[0] > 0 && xs[xs.length - 1] >= 8 * xs[0] && widestGap(Math.log) < widestGap(Number);
}

function describeAxis({ key, followers }, { params }) {
  if (followers.every((other) => params[other] === params[key])) return [key, ...followers].join(" = ");
  return `${key}, with ${followers.join(" and ")} in proportion`;
}

function chooseMeasure(points) {
  const has = (measure) => points.some((point) => measure.of(point.item) > 0);
  return [MEASURES[byId("sweep-measure").value], ...MEASURES].find((measure) => measure && has(measure));
}

function listKernelChanges(parent, changes, key, lineCount) {
  const list = add(parent, "div", { class: "notes" });
  const kernels = ({ before, point }) => `${before.item.kernel} → ${point.item.kernel}`;
  addMore(list, groupBy(changes, (change) => change.point.x + kernels(change)), LISTED_CHANGES, (alike) => {
    const where = alike.length === lineCount ? "" : " for " + alike.map((change) => change.line.label).join("; ");
    add(add(list, "p", { class: "remark" }, `At ${key}=${alike[0].point.x}${where}: `), "code", {}, kernels(alike[0]));
  });
}

// A ring on the axis for each case that was skipped or failed, and a note for each line with such.
function drawGaps(parent, chart, lines, key) {
  const list = add(parent, "div", { class: "notes" });
  lines.forEach((line) => {
    line.gaps.forEach((gap) => addRing(chart.svg, chart.x(gap.x), chart.bottom, "outlier", 5));
    groupBy(line.gaps, (gap) => gap.item.result).forEach((alike) => {
      const sizes = alike.slice(0, LISTED_CHANGES).map((gap) => gap.x).join(", ") + (alike.length > LISTED_CHANGES ? ", …" : "");
      add(list, "p", { class: "remark" }, `At ${key}=${sizes}${line.label && " for " + line.label}: ${alike[0].item.result}`);
    });
  });
}

function drawSweptLine(chart, line, measure, key) {
  const place = (point) => [chart.x(point.x), chart.y(measure.of(point.item))];
  const scale = Math.max(0.3, Math.min(1, (chart.right - chart.left) / line.points.length / 16));
  const changes = [];
  const stretches = groupBy(line.points, (point) => line.gaps.filter((gap) => gap.x < point.x).length);
  stretches.forEach((stretch) => addLine(chart.svg, stretch.map(place), line.style));
  line.points.forEach((point, i) => {
    const { item } = point;
    const before = line.points[i - 1];
    if (before && before.item.kernel !== item.kernel) {
      addRing(chart.svg, ...place(point), "change");
      changes.push({ line, point, before });
    }
    const tip = `${key}=${point.x}: ${measure.label} ${measure.show(measure.of(item))}\n${item.kernel}\n${title(item)}`;
    addMark(chart.svg, ...place(point), line.style, { scale, tip, isHollow: item.busy, onClick: () => showCase(item) });
  });
  return changes;
}

function drawPanel(parent, { sweep, lines: all, caption }) {
  const measure = chooseMeasure(pointsOf(all));
  const lines = all.map((line) => ({
    ...line,
    points: line.points.filter((point) => measure.of(point.item) > 0),
    gaps: line.points.filter((point) => isGap(point.item)),
  }));
  const gaps = [].concat(...lines.map((line) => line.gaps));
  const points = pointsOf(lines);
  const xs = [...points, ...gaps].map((point) => point.x);
  const ys = points.map((point) => measure.of(point.item));
  const scale = byId("sweep-scale").value;
  const panel = add(parent, "figure");
  const heading = add(add(panel, "figcaption"), "strong", {}, `${sweep.op}: ${measure.label} against ${sweep.key}`);
  add(heading.parentNode, "span", { class: "remark" }, " " + caption);
  if (measure.isAccuracy && points.some((point) => point.item.generated)) {
    add(heading.parentNode, "span", { class: "remark" }, " (on generated data)");
  }
  const legend = add(panel, "div");
  const xAxis = { values: xs, label: describeAxis(sweep, points[0].item), isLog: isGeometric(xs), isCropped: true };
  xAxis.ticksAtValues = distinct(xs).length <= MOST_TICKS;
  // The panels of one sweep are read side by side, so they get the same kind of scale.
  const figures = pointsOf(sweep.lines).map((point) => measure.of(point.item)).filter((y) => y > 0);
  const spansDecades = quantile(figures, 0.95) > (measure.isLog ? 20 : 100) * quantile(figures, 0.05);
  const yAxis = { values: ys, label: measure.label, show: measure.tick, isLog: scale ? scale === "log" : spansDecades };
  const height = Math.max(270, Math.min(380, 0.45 * panel.clientWidth));
  const chart = addChart(panel, xAxis, yAxis, height);
  const changes = [].concat(...lines.map((line) => drawSweptLine(chart, line, measure, sweep.key)));
  addLegend(legend, [
    ...lines.filter((line) => line.label && line.points.length).map((line) => ({ ...line, isLine: true })),
    ...(changes.length ? [{ ring: "change", label: "the kernel changes" }] : []),
    ...(gaps.length ? [{ ring: "outlier", label: "skipped or failed" }] : []),
    ...(points.some((point) => point.item.busy) ? [BUSY_KEY] : []),
  ]);
  listKernelChanges(panel, changes, sweep.key, lines.length);
  drawGaps(panel, chart, lines, sweep.key);
}

// Replaces all but the first option, and keeps the choice if it is still there.
function offer(select, options) {
  const chosen = select.value;
  select.length = 1;
  options.forEach(([value, text]) => add(select, "option", { value }, text));
  select.value = options.some(([value]) => String(value) === chosen) ? chosen : "";
}

function drawSweeps(items) {
  if (items !== sweeping.items) Object.assign(sweeping, { items, sweeps: findSweeps(items) });
  const keys = distinct(sweeping.sweeps.map((sweep) => sweep.key));
  const isOffered = ([i]) => items.some((item) => MEASURES[i].of(item) > 0);
  offer(byId("sweep-measure"), MEASURES.map((measure, i) => [i, measure.label]).filter(isOffered));
  offer(byId("sweep-axis"), keys.map((key) => [key, key]));
  byId("sweep-axis").parentNode.hidden = keys.length < 2;
  const key = byId("sweep-axis").value;
  const sweeps = key ? sweeping.sweeps.filter((sweep) => sweep.key === key) : chooseSweeps(sweeping.sweeps);
  const panels = [].concat(...sweeps.map(makePanels));
  const parent = byId("sweep-panels");
  byId("sweeps").hidden = panels.length === 0;
  parent.textContent = "";
  parent.classList.toggle("single", panels.length === 1);
  addMore(parent, panels, FIRST_PANELS, (panel) => drawPanel(parent, panel));
}

function startSweeps() {
  ["sweep-measure", "sweep-axis", "sweep-scale"].forEach((id) => {
    byId(id).addEventListener("change", () => drawSweeps(sweeping.items));
  });
}
