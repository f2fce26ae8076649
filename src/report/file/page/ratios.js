// A bar for each case that was timed against another, or against a baseline.
/* global add, addMore, byId, figure, title */
/* exported drawRatios */

const FIRST_RATIOS = 30;

function drawRatio(item, place) {
  const { ratio, low, high, verdict, id } = item.versus;
  const row = add(byId("bars"), "div", { class: "bar" });
  add(row, "code", id === item.id ? {} : { title: "against " + id }, title(item));
  const picture = add(row, "svg", { class: verdict });
  const [left, right] = [place(1), place(ratio)].sort((a, b) => a - b);
  add(picture, "rect", { x: left + "%", width: right - left + "%", y: 3, height: 14 });
  add(picture, "line", { x1: "50%", x2: "50%", y1: -3, y2: 23, opacity: 0.4 });
  const hasInterval = low > 0 && high > 0;
  if (hasInterval) {
    add(picture, "line", { x1: place(low) + "%", x2: place(high) + "%", y1: 10, y2: 10 });
    [low, high].forEach((end) => add(picture, "line", { x1: place(end) + "%", x2: place(end) + "%", y1: 5, y2: 15 }));
  }
  const interval = hasInterval ? ` (${figure(low)} to ${figure(high)})` : "";
  add(row, "span", { class: "number " + verdict }, `${figure(ratio)}${interval} ${verdict}`);
}

function drawRatios(items) {
  const compared = items.filter((item) => item.versus.ratio > 0).sort((a, b) => b.versus.ratio - a.versus.ratio);
  const reach = compared.reduce((most, item) => Math.max(most, 1.2 * Math.abs(Math.log(item.versus.ratio))), Math.log(1.5));
  const place = (value) => Math.max(0, Math.min(100, 50 + (50 * Math.log(value)) / reach));
  byId("comparisons").hidden = compared.length === 0;
  byId("bars").textContent = "";
  const axis = add(byId("bars"), "div", { class: "bar" });
  add(axis, "span");
  const scale = add(axis, "svg");
  ["start", "middle", "end"].forEach((anchor, i) => {
    add(scale, "text", { x: 50 * i + "%", y: 14, "text-anchor": anchor }, figure(Math.exp((i - 1) * reach)));
  });
  addMore(byId("bars"), compared, FIRST_RATIOS, (item) => drawRatio(item, place));
}
