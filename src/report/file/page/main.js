// Starts the page, and applies the filter to all of its parts.
/* global add, byId, cases, groupBy, startTable, drawTable, drawRatios, startSweeps, drawSweeps */
/* global startRoofline, drawRoofline, drawHistories, drawCalls, drawModels */

const page = { matching: [], width: 0, pending: 0 };

// Stored results may lack any key, or have anything under it.
function completeCase(item) {
  ["params", "settings", "versus", "logged", "roof"].forEach((key) => (item[key] = Object(item[key])));
  if (!Array.isArray(item.history)) item.history = [];
  item.precision = item.precision_unfit ? undefined : item.params.precision;
  const params = Object.entries({ ...item.params, threads: item.threads }).map(([key, value]) => `${key}=${value}`);
  item.fields = new Set(params.map((field) => field.toLowerCase()));
  item.text = [item.name, item.id, item.kernel, item.result, item.labels, item.params.precision].join(" ").toLowerCase();
}

function drawCharts() {
  page.width = document.body.clientWidth;
  drawSweeps(page.matching);
  drawHistories(page.matching);
  drawRoofline(page.matching);
}

// A word is any part of a case's text, or a whole field such as k=576.
function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const result = byId("result").value;
  const matches = (item) => words.every((word) => item.fields.has(word) || item.text.includes(word));
  page.matching = cases.filter((item) => (!result || item.result === result) && matches(item));
  drawTable(page.matching);
  drawCalls(page.matching);
  drawRatios(page.matching);
  drawCharts();
}

function soon(work) {
  clearTimeout(page.pending);
  page.pending = setTimeout(work, 150);
}

function start() {
  byId("blocked").hidden = true;
  byId("views").hidden = false;
  cases.forEach(completeCase);
  add(byId("result"), "option", { value: "" }, `All results (${cases.length})`);
  groupBy(cases, (item) => item.result).forEach((group) => {
    add(byId("result"), "option", { value: group[0].result }, `${group[0].result} (${group.length})`);
  });
  startTable();
  startSweeps();
  startRoofline();
  drawModels();
  byId("search").addEventListener("input", () => soon(filter));
  byId("result").addEventListener("change", filter);
  window.addEventListener("resize", () => document.body.clientWidth !== page.width && soon(drawCharts));
  filter();
}

start();
