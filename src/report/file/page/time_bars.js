// Where the time of a log or a model goes, as bars.
/* global add, addMore, byId, head, figure, percent, time, title, distinct, groupBy, sum, colorOf, showCase */
/* exported drawCalls, drawModels */

const FIRST_CALLS = 12;
const MODEL_PARTS = ["projections", "attention", "norms", "head"];

function addSwatches(parent, labels) {
  const legend = add(parent, "div", { class: "legend" });
  labels.forEach((label, style) => {
    const entry = add(legend, "span");
    add(entry, "i", { class: "swatch" }).style.background = colorOf(style);
    add(entry, "span", {}, label);
  });
}

// A bar of `pieces`, each with its `ms`, `style` and `tip`, in which `most` takes the whole width.
function addTimeBar(parent, pieces, most, text) {
  const bar = add(parent, "div", { class: "time-bar" });
  pieces.filter((piece) => piece.ms > 0).forEach((piece) => {
    const width = `calc((100% - var(--room)) * ${(piece.ms / most).toFixed(5)})`;
    Object.assign(add(bar, "i", { title: piece.tip }).style, { width, background: colorOf(piece.style) });
  });
  add(bar, "span", {}, text);
}

// The log's own times, and those of this run or of each of its contenders. A `call` is the cases of
// one problem, one for each contender, and `of` gives the time of all its executions.
function findSources(items) {
  const varied = ["precision", "isa", "threads"].filter((key) => distinct(items.map((item) => item.params[key] || item[key]).filter(Boolean)).length > 1);
  const settingsOf = (item) => varied.map((key) => `--${key}=${item.params[key] || item[key]}`).join(" ");
  const contenderOf = (item) => (!item.choice && item.contender) || (item.ms > 0 ? settingsOf(item) : "");
  const contenders = distinct(items.map(contenderOf));
  const measured = (label, contender, msOf) => ({
    label,
    isHere: (item) => contenderOf(item) === contender,
    of: (call) => sum(call.filter((item) => contenderOf(item) === contender).map((item) => item.calls * msOf(item))),
  });
  const isOftenCold = items.some((item) => item.logged.cold_weights && item.cold_ms);
  return [
    { label: "logged", of: (call) => call[0].logged.total_ms },
    ...contenders.map((contender) => measured(contender || "measured here", contender, (item) => item.ms)),
    ...(isOftenCold ? [measured("here, with cold weights", "", (item) => item.cold_ms || item.ms)] : []),
  ];
}

function drawCallRow(parent, row, sources, most) {
  const element = add(parent, "div", { class: "time-row" });
  const name = add(element, row.item ? "code" : "span", row.item ? { class: "case" } : {}, row.label);
  if (row.item) name.addEventListener("click", () => showCase(row.item));
  add(name, "span", { class: "remark" }, ` ×${sum(row.calls.map((call) => call[0].calls))}`);
  const bars = add(element, "div");
  sources.forEach((source, style) => {
    const times = row.calls.map(source.of);
    const ms = sum(times);
    const untimed = times.filter((one) => !(one > 0)).length;
    const text = ms ? `${time(ms)}, ${percent(ms / source.total)}${untimed ? `, ${untimed} untimed` : ""}` : "not timed";
    const isBusy = source.isHere && row.calls.some((call) => call.some((item) => item.busy && source.isHere(item)));
    addTimeBar(bars, [{ ms, style, tip: source.label }], most, text + (isBusy ? " [busy]" : ""));
  });
}

function drawCallRows(parent, heading, rows, sources) {
  rows.forEach((row) => (row.ms = Math.max(...sources.map((source) => sum(row.calls.map(source.of))))));
  rows.sort((a, b) => b.ms - a.ms);
  add(parent, "h3", {}, heading);
  const list = add(parent, "div");
  addMore(list, rows, FIRST_CALLS, (row) => drawCallRow(list, row, sources, rows[0].ms));
}

function drawCalls(items) {
  const parent = byId("call-bars");
  const called = items.filter((item) => item.calls > 0 && !item.model && !(item.choice > 1));
  const calls = groupBy(called, (item) => (item.logged.rank ? `${item.file} ${item.logged.rank}` : item.contest || item.id));
  const sources = findSources(called)
    .map((source) => ({ ...source, total: sum(calls.map(source.of)) }))
    .filter((source) => source.total > 0);
  byId("calls").hidden = sources.length === 0;
  parent.textContent = "";
  if (sources.length === 0) return;
  addSwatches(parent, sources.map((source) => `${source.label}: ${time(source.total)}`));
  const opOf = ([item]) => (item.op === "logged" && item.logged.primitive) || item.op;
  const ops = groupBy(calls, opOf).map((group) => ({ label: opOf(group[0]), calls: group }));
  if (ops.length > 1) drawCallRows(parent, "By op", ops, sources);
  const rows = calls.map((call) => ({ label: call[0].contest || title(call[0]), item: call[0], calls: [call] }));
  drawCallRows(parent, "By case", rows, sources);
}

// Passes with other numbers of tokens differ too much to share a scale.
function drawModels() {
  const parent = byId("model-bars");
  const passes = (Array.isArray(head.model_times) ? head.model_times : []).filter((pass) => pass && pass.ms > 0 && pass.parts);
  byId("models").hidden = passes.length === 0;
  if (passes.length) addSwatches(parent, MODEL_PARTS);
  groupBy(passes, (pass) => [pass.model, pass.tokens, pass.context].join()).forEach((group) => {
    const { file, tokens, context } = group[0];
    const most = Math.max(...group.map((pass) => pass.ms));
    add(parent, "h3", {}, `${file}: ${tokens} token${tokens === 1 ? "" : "s"} a pass, context ${context}`);
    group.forEach((pass) => {
      const row = add(parent, "div", { class: "time-row model" });
      const doubts = [!pass.complete && "incomplete", pass.disturbed && "[busy]", pass.unchecked && "[unchecked]"].filter(Boolean);
      const pieces = MODEL_PARTS.map((part, style) => ({ ms: pass.parts[part], style, tip: `${part}: ${time(pass.parts[part])}` }));
      add(add(row, "code", {}, (pass.contender || "this run") + (pass.round > 1 ? ", run " + pass.round : "")), "span", { class: "incomplete" }, " " + doubts.join(" "));
      addTimeBar(row, pieces, most, `${time(pass.ms_per_token)} a token, ${figure(pass.tokens_per_s)}/s`);
    });
  });
}
