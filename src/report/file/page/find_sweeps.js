// Finds what a run has swept, from its cases alone. A line is the cases that differ in one number.
/* global groupBy, sum */
/* exported findSweeps, chooseSweeps, isGap */

const NO_AXIS = /mask|^axis$|^impl_index$|^seed$/;
const OF_PRECISION = /_dt$|^(dt|sdt|mdt|cfg|attr_scales|attr_zero_points|attr_fpmath)$/;
const TYPES = ["src_dt", "src1_dt", "wei_dt", "dst_dt"];

// Whether a case has no time because it was skipped or failed.
const isGap = (item) => !(item.ms > 0) && (item.result === "SKIPPED" || item.gate === "failed" || item.gate === "known-bug");

// All that may set two cases of one op apart, without what follows from the rest.
function settingsOf(item, timeSettings) {
  const params = item.params;
  const types = TYPES.filter((key) => params[key]).map((key) => params[key]);
  const isImplied = (key) =>
    TYPES.includes(key) ||
    (item.precision && OF_PRECISION.test(key)) ||
    (item.choice && /impl/.test(key)) ||
    (/^o[dhw]$/.test(key) && "kw" in params);
  const entries = [
    ["precision", params.precision],
    ["kernel", item.choice && item.contender],
    ["library", item.library],
    ["dt", !item.precision && (new Set(types).size > 1 ? types.join(":") : types[0])],
    ["isa", item.isa],
    ["threads", item.threads],
    ...Object.entries(params).filter(([key]) => !isImplied(key)),
    ...Object.entries(timeSettings),
    ["seed", item.seed],
    ["cpu", item.cpu],
    ["path", item.path],
  ];
  return new Map(entries.filter(([key, value]) => (value || value === 0 || key in params) && value !== undefined));
}

// The other sizes that are always in proportion to this one, as a square's width is to its height.
function findFollowers(points, key, keys) {
  const ratio = (point, other) => point.settings.get(other) / point.settings.get(key);
  const isFixed = (other) => points.every((point) => Math.abs(ratio(point, other) / ratio(points[0], other) - 1) < 1e-9);
  return key === "threads" ? [] : keys.filter((other) => other !== key && other !== "threads" && isFixed(other));
}

// A size that equals the swept one may follow it, or do so by chance. Each case takes the reading
// that puts it on the longer line.
function readPoints(points, key, followers) {
  const counts = new Map();
  const readings = points.map((point) => {
    const x = point.settings.get(key);
    const fixed = Array.from(point.settings).filter(([other]) => other !== key && !followers.includes(other));
    const canFollow = (other) => key !== "threads" && other !== "threads" && !NO_AXIS.test(other);
    const isTied = ([other, value]) => value === x && canFollow(other);
    const lists = fixed.some(isTied) ? [fixed, fixed.map((entry) => (isTied(entry) ? [entry[0], key] : entry))] : [fixed];
    return lists.map((settings) => {
      const name = JSON.stringify(settings);
      counts.set(name, (counts.get(name) || new Set()).add(x));
      return { item: point.item, x, settings, name };
    });
  });
  return readings.map((both) => both.reduce((a, b) => (counts.get(b.name).size > counts.get(a.name).size ? b : a)));
}

// Cases that are alike in everything go on lines of their own, as repeats.
function makeLines(points) {
  const seen = new Map();
  points.forEach((point) => {
    const place = point.name + point.x;
    point.repeat = (seen.get(place) || 0) + 1;
    seen.set(place, point.repeat);
  });
  return groupBy(points, (point) => point.name + point.repeat).map((line) => ({
    settings: new Map([...line[0].settings, ["repeat", line[0].repeat]]),
    points: line.sort((a, b) => a.x - b.x),
  }));
}

// Any long list of shapes has a few that differ in one size, and those make no sweep.
function keepSwept(lines, caseCount) {
  const atLeast = (length) => lines.filter((line) => line.points.length >= length);
  const share = (some) => sum(some.map((line) => line.points.length)) / caseCount;
  if (share(atLeast(2)) >= 0.9) return atLeast(2);
  return share(atLeast(3)) >= 0.5 ? atLeast(3) : share(atLeast(4)) >= 0.25 ? atLeast(4) : atLeast(6);
}

function findSweepsOfOp(points) {
  const items = points.map((point) => point.item);
  const firsts = new Map();
  const varied = new Set();
  points.forEach((point) =>
    point.settings.forEach((value, key) => {
      if (!Number.isFinite(value) || NO_AXIS.test(key)) return;
      if (!firsts.has(key)) firsts.set(key, value);
      if (firsts.get(key) !== value) varied.add(key);
    })
  );
  // The sizes in a model or a log are its layers', and nobody has swept them.
  const hasLayers = items.every((item) => item.calls);
  const keys = Array.from(firsts.keys()).filter((key) => varied.has(key) && (!hasLayers || key === "threads"));
  const followed = new Set();
  const sweeps = [];
  keys.forEach((key) => {
    if (followed.has(key)) return;
    const own = points.filter((point) => Number.isFinite(point.settings.get(key)));
    const followers = findFollowers(own, key, keys);
    followers.forEach((other) => followed.add(other));
    const lines = keepSwept(makeLines(readPoints(own, key, followers)), items.length);
    const steps = sum(lines.map((line) => line.points.length - 1));
    if (lines.length) sweeps.push({ op: items[0].op, key, followers, lines, steps });
  });
  return sweeps.sort((a, b) => b.steps - a.steps);
}

// A case that was skipped or failed does not say how it would have been timed, so it takes the
// settings of one that was.
function findSweepsWithGaps(items) {
  const timed = items.find((item) => item.ms > 0);
  if (!timed) return [];
  return findSweepsOfOp(items.map((item) => ({ item, settings: settingsOf(item, (isGap(item) ? timed : item).settings) })));
}

// Every sweep of every op. Each has its `key`, the `followers` of that, and its `lines`.
function findSweeps(items) {
  const placed = items.filter((item) => (item.ms > 0 && !item.estimated) || isGap(item));
  return [].concat(...groupBy(placed, (item) => item.op).map(findSweepsWithGaps));
}

// The longest sweeps, with only those lines that show cases which no longer one has shown.
function chooseSweeps(sweeps) {
  const shown = new Set();
  const isNew = (line) => line.points.filter((point) => !shown.has(point.item)).length > line.points.length / 2;
  return sweeps
    .map((sweep) => {
      const lines = sweep.lines.filter(isNew);
      lines.forEach((line) => line.points.forEach((point) => shown.add(point.item)));
      return { ...sweep, lines };
    })
    .filter((sweep) => sweep.lines.length);
}
