// What all parts of the page share. The build joins the scripts in this folder, with this one first.
// Users' text only ever enters the page through textContent and attributes.
/* exported byId, cases, head, add, addMore, figure, percent, time, title, quantile, groupBy, distinct, sum, inOrder */
"use strict";

const byId = (id) => document.getElementById(id);
const cases = JSON.parse(byId("data").textContent);
const head = JSON.parse(byId("data").dataset.head);

function add(parent, tag, attributes, text) {
  const space = tag === "svg" ? byId("svg-space").namespaceURI : parent.namespaceURI;
  const element = document.createElementNS(space, tag);
  Object.entries(attributes || {}).forEach(([key, value]) => element.setAttribute(key, value));
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

// Draws the first `count` items, and a button that triples their number.
function addMore(parent, items, count, draw, from = 0) {
  items.slice(from, count).forEach(draw);
  if (items.length <= count) return;
  const button = add(parent, "button", { type: "button", class: "more" }, `Show more (${items.length - count} left)`);
  button.addEventListener("click", () => {
    button.remove();
    addMore(parent, items, 3 * count, draw, count);
  });
}

function figure(value) {
  if (!Number.isFinite(value)) return "";
  return Math.abs(value) >= 999.5 ? value.toFixed(0) : value.toPrecision(3);
}

const percent = (share) => (100 * share).toFixed(share < 0.0995 ? 1 : 0) + "%";

// `show` spells the number, once it is in its unit.
function time(ms, show = figure) {
  if (!Number.isFinite(ms)) return "";
  if (ms === 0) return "0";
  if (ms >= 999.5) return show(ms / 1e3) + " s";
  if (ms >= 0.9995) return show(ms) + " ms";
  return ms >= 0.9995e-3 ? show(ms * 1e3) + " µs" : show(ms * 1e6) + " ns";
}

const title = (item) => (item.name ? item.name + ": " : "") + item.id;
const distinct = (values) => Array.from(new Set(values));
const sum = (values) => values.reduce((total, value) => total + (value || 0), 0);
const inOrder = new Intl.Collator("en", { numeric: true }).compare;

function quantile(values, share) {
  return values.slice().sort((a, b) => a - b)[Math.floor(share * (values.length - 1) + 0.5)];
}

// Lists of the items that have the same key, in the order in which keys first appear.
function groupBy(items, key) {
  const groups = new Map();
  items.forEach((item) => {
    const name = key(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  });
  return Array.from(groups.values());
}
