// Throughput against operations per byte, under the machine's roofs.
/* global add, byId, cases, head, figure, title, groupBy, quantile, showCase, addChart, addLegend, addMark, addRing, BUSY_KEY */
/* exported startRoofline, drawRoofline */

const OUTLIER_FACTOR = 5;
const LISTED_OUTLIERS = 20;
const MOST_ROOFS = 6;

const isPlotted = (item) => item.gflops > 0 && item.gbps > 0 && item.ms > 0;
const intensity = (item) => item.gflops / item.gbps;

function typeOf(item) {
  const type = item.params.src_dt || item.params.cfg || (/--dt=(\w+)/.exec(item.id) || ["", "f32"])[1];
  return item.precision || String(type).replace(/^[su]8$/, "int8");
}

// A case is expected to take the overhead of the quickest call, plus its work at the rates that
// the better cases of its type reach, or its traffic at the usual bandwidth.
function startRoofline() {
  const points = cases.filter(isPlotted);
  const overhead = Math.min(0.005, quantile(points.map((item) => item.ms), 0.1));
  const bandwidth = quantile(points.map((item) => item.gbps), 0.5);
  groupBy(points, typeOf).forEach((group, style) => {
    const rate = quantile(group.map((item) => item.gflops), 0.75);
    group.forEach((item) => {
      const expected = overhead + item.ms * Math.max(item.gflops / rate, item.gbps / bandwidth);
      item.style = style;
      item.lag = item.ms / expected;
      item.isOutlier = item.lag > OUTLIER_FACTOR || Boolean(item.ref);
    });
  });
}

// The ceilings of arithmetic that the cases have, highest first, and those of bandwidth.
function findRoofs(points) {
  const peaks = head.peaks || {};
  const roofs = points.map((item) => item.roof).filter((roof) => roof.peak_gflops > 0);
  const namesThreads = roofs.some((roof) => roof.threads !== peaks.threads);
  const on = (threads) => (namesThreads && threads ? `, ${threads} thread${threads === 1 ? "" : "s"}` : "");
  const flats = groupBy(roofs, (roof) => figure(roof.peak_gflops))
    .sort((a, b) => b.length - a.length)
    .slice(0, MOST_ROOFS)
    .map((alike) => {
      const types = Array.from(new Set(alike.map((roof) => roof.type + on(roof.threads)))).join(" and ");
      return { gflops: alike[0].peak_gflops, label: `${types}: ${figure(alike[0].peak_gflops)} GFLOP/s` };
    });
  const slopes = (flats.length && Array.isArray(peaks.levels) ? peaks.levels : [])
    .filter((level) => level && level.gbps > 0)
    .map((level) => ({ gbps: level.gbps, label: `${level.name}${on(peaks.threads)}: ${figure(level.gbps)} GB/s` }));
  return { flats: flats.sort((a, b) => b.gflops - a.gflops), slopes };
}

function drawRoofs(chart, { flats, slopes }) {
  const { svg, x, y, xScale, yScale } = chart;
  const fastest = Math.max(0, ...slopes.map((slope) => slope.gbps));
  let freeFrom = -Infinity;
  flats.forEach((flat) => {
    const [from, at] = [x(Math.max(xScale.least, fastest && flat.gflops / fastest)), y(flat.gflops)];
    add(svg, "line", { class: "roof", x1: from, x2: chart.right, y1: at, y2: at });
    const place = Math.max(at - 4, freeFrom);
    add(svg, "text", { class: "roof", x: chart.right - 2, y: place, "text-anchor": "end" }, flat.label);
    freeFrom = place + 13;
  });
  let labelled = { x1: Infinity, y1: Infinity, end: 0 };
  slopes.forEach((slope) => {
    const from = Math.max(xScale.least, yScale.least / slope.gbps);
    const to = Math.min(xScale.most, flats[0].gflops / slope.gbps);
    if (from >= to) return;
    const [x1, y1, x2, y2] = [x(from), y(from * slope.gbps), x(to), y(to * slope.gbps)];
    const angle = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
    add(svg, "line", { class: "roof slope", x1, y1, x2, y2 });
    // Where two slopes are close, the second label starts after the first, and below its line.
    const start = Math.hypot(x1 - labelled.x1, y1 - labelled.y1) < 24 ? labelled.end : 8;
    labelled = { x1, y1, end: start + 7 * slope.label.length + 16 };
    add(svg, "text", { class: "roof", x: start, y: start > 8 ? 13 : -4, transform: `translate(${x1} ${y1}) rotate(${angle})` }, slope.label);
  });
}

function listOutliers(parent, outliers) {
  const list = add(parent, "div", { class: "items" });
  outliers.slice(0, LISTED_OUTLIERS).forEach((item) => {
    const line = add(list, "p");
    const lag = item.lag > OUTLIER_FACTOR ? `, ${figure(item.lag)} times as long as expected` : "";
    add(line, "code", {}, title(item));
    add(line, "span", { class: "remark" }, ` ${item.kernel}, ${figure(item.gflops)} GFLOP/s${lag}`);
  });
  if (outliers.length > LISTED_OUTLIERS) add(list, "p", {}, `and ${outliers.length - LISTED_OUTLIERS} more`);
}

function drawRoofline(items) {
  const parent = byId("plot");
  const points = items.filter(isPlotted);
  byId("throughput").hidden = points.length === 0;
  parent.textContent = "";
  if (points.length === 0) return;
  const roofs = findRoofs(points);
  const outliers = points.filter((item) => item.isOutlier).sort((a, b) => b.lag - a.lag);
  byId("of-roofs").hidden = roofs.flats.length === 0;
  addLegend(parent, [
    ...groupBy(points, typeOf).map(([item]) => ({ style: item.style, label: typeOf(item) })),
    ...(points.some((item) => item.busy) ? [BUSY_KEY] : []),
    ...(outliers.length ? [{ ring: "outlier", label: `a reference kernel, or ${OUTLIER_FACTOR} times as slow as its type suggests` }] : []),
  ]);
  // The axes reach to where the slopes meet the highest roof, so that every roof shows, and leave
  // room for the roofs' labels on the right.
  const ridges = roofs.slopes.map((slope) => roofs.flats[0].gflops / slope.gbps);
  const xs = points.map(intensity).concat(ridges.map((ridge) => ridge / 5), ridges.map((ridge) => ridge * 3));
  if (roofs.flats.length) xs.push(5 * quantile(points.map(intensity), 1));
  const ys = points.map((item) => item.gflops).concat(...roofs.flats.map((flat) => [flat.gflops * 1.2, flat.gflops / 8]));
  const height = Math.max(320, Math.min(460, 0.5 * parent.clientWidth));
  const chart = addChart(parent, { values: xs, isLog: true, label: "operations per byte" }, { values: ys, isLog: true, label: "GFLOP/s" }, height);
  drawRoofs(chart, roofs);
  const isCrowded = points.length > 500;
  const layer = add(chart.svg, "g", { class: isCrowded ? "crowded" : "" });
  points.filter((item) => !item.isOutlier).concat(outliers).forEach((item) => {
    const place = [chart.x(intensity(item)), chart.y(item.gflops)];
    const tip = `${title(item)}\n${item.kernel}, ${figure(item.gflops)} GFLOP/s${item.roof_text ? ", " + item.roof_text : ""}`;
    if (item.isOutlier) addRing(layer, ...place, "outlier", isCrowded ? 4.5 : 8);
    addMark(layer, ...place, item.style, { scale: isCrowded ? 0.5 : 1, tip, isHollow: item.busy, onClick: () => showCase(item) });
  });
  listOutliers(parent, outliers);
}
