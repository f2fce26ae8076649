// The table of cases.
/* global add, byId, cases, head, figure, percent, time, title, distinct, inOrder, lastChange */
/* exported startTable, drawTable, showCase */

const PAGE = 200;
const GRAVITY = ["failed", "slower", "fixed", "known-bug", "ok"];
const table = { items: [], rows: PAGE, column: null, descending: false, columns: [], showsIsa: false };

const spread = (item) => (100 * Math.max(item.ms - item.low, item.high - item.ms)) / item.ms;

// Under six samples there is no 95% interval.
function showSpread(size, item) {
  if (item.busy) return "[busy]";
  if (item.samples < 6) return "n=" + item.samples;
  return size < 0.05 ? "<0.1%" : "±" + size.toFixed(1) + "%";
}

const COLUMNS = [
  { title: "Result", key: (item) => GRAVITY.indexOf(item.gate) + item.result },
  { title: "Case", key: title },
  { title: "Kernel", key: (item) => item.kernel },
  { title: "Threads", key: (item) => item.threads, show: String, onlyIfVaried: true },
  { title: "Logged share", key: (item) => item.logged.share, show: (x) => (100 * x).toFixed(1) + "%" },
  { title: "Calls", key: (item) => item.calls, show: String },
  { title: "Median", key: (item) => item.ms, show: (ms) => time(ms) },
  { title: "95%", key: spread, show: showSpread },
  { title: "GFLOP/s", key: (item) => item.gflops, show: figure },
  { title: "GB/s", key: (item) => item.gbps, show: figure },
  { title: "Of its roof", key: (item) => item.roof.share, show: (x, item) => item.roof_text || percent(x) },
  { title: "SQNR", key: (item) => item.sqnr, show: (db, item) => db.toFixed(1) + (item.generated ? " dB*" : " dB") },
  { title: "Time ratio", key: (item) => item.versus.ratio, show: figure },
  { title: "Over last run", key: (item) => lastChange(item), show: figure },
];

function isWorthShowing(column) {
  if (!column.show) return true;
  return new Set(cases.map(column.key).filter(Number.isFinite)).size > (column.onlyIfVaried ? 1 : 0);
}

function toggleDetails(row, item) {
  if (row.nextSibling && !row.nextSibling.classList.contains("case")) {
    row.nextSibling.remove();
    return;
  }
  const details = add(byId("rows"), "tr");
  const repro = item.gate === "ok" && item.repro ? "reproduce: dnnprobe " + item.repro : "";
  const labels = Array.isArray(item.labels) ? "labels: " + item.labels.join(", ") + "\n" : "";
  add(add(details, "td", { colspan: table.columns.length }), "pre", {}, labels + (item.details || "") + repro);
  row.after(details);
}

function drawRow(item) {
  const row = add(byId("rows"), "tr", { class: "case", tabindex: 0 });
  add(row, "td", { class: item.result === "PASSED" ? "passed" : item.gate }, item.result);
  const cell = add(row, "td");
  if (item.name) add(cell, "b", {}, item.name);
  add(cell, "code", {}, item.id);
  if (item.precision) add(cell, "span", { class: "tag" }, item.precision);
  if (table.showsIsa && item.isa) add(cell, "span", { class: "tag" }, item.isa);
  if (item.started && String(item.started).slice(0, 10) < String(head.started).slice(0, 10)) {
    add(cell, "span", { class: "tag" }, "last run " + String(item.started).slice(0, 10));
  }
  add(add(row, "td", item.ref ? { class: "ref" } : {}), "code", {}, item.kernel || "");
  table.columns.filter((column) => column.show).forEach((column) => {
    const value = column.key(item);
    add(row, "td", { class: "number" }, Number.isFinite(value) ? column.show(value, item) : "");
  });
  row.addEventListener("click", () => toggleDetails(row, item));
  row.addEventListener("keydown", (event) => event.key === "Enter" && toggleDetails(row, item));
  return row;
}

// Cases without the value come last, whichever way the column is sorted.
function sorted(items) {
  if (!table.column) return items.slice().sort((a, b) => GRAVITY.indexOf(a.gate) - GRAVITY.indexOf(b.gate));
  const key = table.column.key;
  const has = (item) => (table.column.show ? Number.isFinite(key(item)) : Boolean(key(item)));
  const order = table.column.show ? (a, b) => a - b : inOrder;
  const sign = table.descending ? -1 : 1;
  return items.filter(has).sort((a, b) => sign * order(key(a), key(b))).concat(items.filter((item) => !has(item)));
}

// A `chosen` case that is beyond the rows shown gets one after them. Returns its row.
function drawRows(chosen) {
  const shown = sorted(table.items).slice(0, table.rows);
  if (chosen && !shown.includes(chosen)) shown.push(chosen);
  byId("rows").textContent = "";
  byId("more-rows").hidden = table.items.length <= table.rows;
  byId("of-accuracy").hidden = !shown.some((item) => item.generated);
  byId("shown").textContent = `${shown.length} shown of ${table.items.length}. Click a row for its details.`;
  return shown.map(drawRow)[shown.indexOf(chosen)];
}

function drawTable(items) {
  table.items = items;
  table.rows = PAGE;
  drawRows();
}

function showCase(item) {
  const row = drawRows(item);
  toggleDetails(row, item);
  row.scrollIntoView({ block: "center" });
  row.focus({ preventScroll: true });
}

function startTable() {
  table.showsIsa = distinct(cases.map((item) => item.isa).filter(Boolean)).length > 1;
  table.columns = COLUMNS.filter(isWorthShowing);
  table.columns.forEach((column) => {
    const header = add(byId("columns"), "th", column.show ? { class: "number" } : {});
    add(header, "button", { type: "button" }, column.title).addEventListener("click", () => {
      table.descending = table.column === column ? !table.descending : Boolean(column.show);
      table.column = column;
      Array.from(byId("columns").children).forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", table.descending ? "descending" : "ascending");
      drawRows();
    });
  });
  byId("more-rows").addEventListener("click", () => {
    table.rows *= 3;
    drawRows();
  });
}
