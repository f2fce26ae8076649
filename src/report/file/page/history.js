// Each case's time and status over the dates on which it was run.
/* global add, addMore, byId, figure, time, title, quantile, plain, addChart, addLegend, addLine, addMark, addRing, BUSY_KEY */
/* exported drawHistories, lastChange */

const FIRST_HISTORIES = 9;
const DAY_MS = 86400e3;

const runsOf = (item) => item.history.filter((run) => run && Number.isFinite(Date.parse(run.started)));
const isTimed = (run) => run.median_ms > 0;
const isBad = (run) => run.gate === "failed" || run.gate === "known-bug";

// The latest time over the one before it.
function lastChange(item) {
  const timed = runsOf(item).filter(isTimed);
  return timed.length > 1 ? item.ms / timed[timed.length - 2].median_ms : undefined;
}

// The longest time over the shortest, and more than any of those if the status has changed.
function movement(item) {
  const runs = runsOf(item);
  const times = runs.filter(isTimed).map((run) => run.median_ms);
  if (runs.some((run) => run.status !== runs[0].status)) return Number.MAX_VALUE;
  return times.length ? quantile(times, 1) / quantile(times, 0) : 1;
}

function describeRun(run) {
  const facts = [run.status, time(run.median_ms), run.kernel, run.library && "version " + run.library];
  return `${run.started}\n${facts.filter(Boolean).join(", ")}`;
}

function drawHistory(parent, item) {
  const runs = runsOf(item);
  const timed = runs.filter(isTimed);
  const dates = runs.map((run) => Date.parse(run.started));
  const span = dates[dates.length - 1] - dates[0];
  const [from, to] = span < DAY_MS ? [11, span < DAY_MS / 24 ? 19 : 16] : [0, 10];
  const panel = add(parent, "figure");
  add(add(panel, "figcaption"), "code", {}, title(item));
  const xAxis = { values: dates, ticksAtValues: true, show: (date) => new Date(date).toISOString().slice(from, to) };
  const yAxis = timed.length ? { values: timed.map((run) => run.median_ms), show: (ms) => time(ms, plain) } : { values: [0], show: () => "" };
  const chart = addChart(panel, xAxis, yAxis, timed.length ? 170 : 56);
  const place = (run) => [chart.x(Date.parse(run.started)), isTimed(run) ? chart.y(run.median_ms) : chart.bottom - 7];
  const scale = Math.max(0.35, Math.min(0.9, (chart.right - chart.left) / runs.length / 14));
  addLine(chart.svg, timed.map(place), 0);
  let kernel;
  runs.forEach((run) => {
    const [x, y] = place(run);
    if (kernel && run.kernel && run.kernel !== kernel) addRing(chart.svg, x, y, "change", 8);
    kernel = run.kernel || kernel;
    const style = isBad(run) ? 4 : isTimed(run) || run.status === "PASSED" ? 0 : 6;
    addMark(chart.svg, x, y, style, { scale: isBad(run) ? 1.1 : scale, tip: describeRun(run), isHollow: run.disturbed });
  });
  const last = runs[runs.length - 1];
  const change = isTimed(last) && timed.length > 1 ? `, ${figure(last.median_ms / timed[0].median_ms)} times the first` : "";
  add(panel, "p", { class: isBad(last) ? "failed" : "remark" }, `${runs.length} runs. The last: ${[last.status, time(last.median_ms)].join(" ").trim()}${change}`);
}

function drawHistories(items) {
  const parent = byId("history-panels");
  const moved = items.filter((item) => runsOf(item).length > 1).map((item) => ({ item, size: movement(item) }));
  const has = (test) => moved.some(({ item }) => runsOf(item).some(test));
  byId("histories").hidden = moved.length === 0;
  parent.textContent = byId("history-legend").textContent = "";
  const keys = [
    { style: 0, label: has(isTimed) ? "median time" : "passed" },
    has(isBad) && { style: 4, label: "failed" },
    has((run) => !isBad(run) && !isTimed(run) && run.status !== "PASSED") && { style: 6, label: "skipped or not checked" },
    has((run) => run.disturbed) && BUSY_KEY,
    has((run, i, runs) => i && run.kernel !== runs[i - 1].kernel) && { ring: "change", label: "the kernel changes" },
  ];
  if (moved.length) addLegend(byId("history-legend"), keys.filter(Boolean));
  addMore(parent, moved.sort((a, b) => b.size - a.size), FIRST_HISTORIES, ({ item }) => drawHistory(parent, item));
}
