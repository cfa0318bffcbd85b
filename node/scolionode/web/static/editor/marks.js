// Changes to one film's marks, which review/marks.py defines. A point is [x, y] in the upright film.
// An endplate is named by its vertebra's index and a side: 0 for the upper one, 1 for the lower.

export const plus = (a, b, times = 1) => [a[0] + times * b[0], a[1] + times * b[1]];
export const minus = (a, b) => plus(a, b, -1);
export const middle = (points) => points.reduce((sum, point) => plus(sum, point, 1 / points.length), [0, 0]);
export const length = ([a, b]) => Math.hypot(...minus(b, a));
export const leftFirst = (line) => [...line].sort((a, b) => a[0] - b[0]);
export const tilt = ([left, right]) => (Math.atan2(right[1] - left[1], right[0] - left[0]) * 180) / Math.PI;
export const plate = (marks, index, side) => marks.vertebrae[index].slice(2 * side, 2 * side + 2);
export const curvePlates = (marks, curve) => curve.map((index, side) => plate(marks, index, side));
export const hasSpine = (marks) => !marks.rejected && !marks.lines && marks.vertebrae.length > 0;
export const angleBetween = (lines) => Math.abs(tilt(leftFirst(lines[0])) - tilt(leftFirst(lines[1])));

export function move(points, by) {
  for (const point of points) Object.assign(point, plus(point, by));
}

// About its middle, keeping its length.
export function setTilt(line, degrees) {
  const centre = middle(line);
  const half = [Math.cos, Math.sin].map((part) => (part((degrees * Math.PI) / 180) * length(line)) / 2);
  Object.assign(line[0], minus(centre, half));
  Object.assign(line[1], plus(centre, half));
}

function names(marks) {
  const run = (letter, count) => Array.from({ length: count }, (_, n) => letter + (n + 1));
  return ["C7", ...run("T", marks.ribs), ...run("L", marks.lumbar)];
}

// One for each vertebra. Those above C7 have none.
export function levels(marks) {
  const all = names(marks);
  const first = all.indexOf(marks.lowest) - marks.vertebrae.length + 1;
  return marks.vertebrae.map((_, index) => all[first + index]);
}

const heightOf = (corners) => minus(middle(corners.slice(2)), middle(corners.slice(0, 2)));

function stepLowest(marks, step) {
  const all = names(marks);
  marks.lowest = all[Math.max(all.indexOf(marks.lowest) + step, 0)];
}

const endsAtSacrum = (marks) => marks.lowest === `L${marks.lumbar}`;

// T5 becomes T6. No endplate is lost, so namesUp undoes it. Both return a sentence when they did more than rename.
export function namesDown(marks) {
  if (!endsAtSacrum(marks)) return stepLowest(marks, 1);
  if (marks.vertebrae.length === 1) return "No vertebra would be left.";
  const last = marks.vertebrae.length - 1;
  marks.below_s1 = [plate(marks, last, 1), ...(marks.s1 ? [marks.s1] : []), ...marks.below_s1];
  marks.s1 = plate(marks, last, 0);
  const rods = marks.instrumented;
  takeOut(marks, last);
  marks.instrumented = rods && rods.map((index) => Math.min(index, last));
  return "The lowest vertebra is now S1.";
}

export function namesUp(marks) {
  if (!marks.s1 || !endsAtSacrum(marks)) return stepLowest(marks, -1);
  const [lower, s1 = null, ...below_s1] = marks.below_s1;
  const guessed = marks.s1.map((end) => plus(end, heightOf(marks.vertebrae.at(-1))));
  marks.vertebrae.push([...marks.s1, ...(lower ?? guessed)]);
  Object.assign(marks, { s1, below_s1 });
  return `What was S1 is now ${marks.lowest}.${lower ? "" : " Move its lower endplate into place, and place S1 again."}`;
}

export function setS1(marks, line) {
  Object.assign(marks, { s1: line, below_s1: [] });
}

export function setRibs(marks, ribs) {
  if (marks.lowest[0] === "T" && Number(marks.lowest.slice(1)) > ribs) marks.lowest = "L1";
  marks.ribs = ribs;
}

export function setLumbar(marks, lumbar) {
  const beyond = marks.lowest[0] === "L" && Number(marks.lowest.slice(1)) > lumbar;
  if (endsAtSacrum(marks) || beyond) marks.lowest = `L${lumbar}`;
  marks.lumbar = lumbar;
}

// The new vertebra gets this index: between two others, or in line with the first or the last.
export function addVertebra(marks, index) {
  const [above, below] = [marks.vertebrae[index - 1], marks.vertebrae[index]];
  const outer = above ?? below;
  const step = heightOf(outer);
  const corners = outer.map((corner, n) =>
    above && below ? middle([above[n], below[n]]) : plus(corner, step, above ? 1.25 : -1.25),
  );
  putIn(marks, index, corners);
}

// From its two endplates, in the place that their height gives it.
export function drawVertebra(marks, plates) {
  const corners = plates.map(leftFirst).sort((a, b) => middle(a)[1] - middle(b)[1]).flat();
  putIn(marks, marks.vertebrae.filter((each) => middle(each)[1] < middle(corners)[1]).length, corners);
}

function putIn(marks, index, corners) {
  if (index && index === marks.vertebrae.length && !endsAtSacrum(marks)) stepLowest(marks, 1);
  marks.vertebrae.splice(index, 0, corners);
  const shifted = (ends) => ends.map((end) => end + (end >= index));
  marks.curves &&= marks.curves.map(shifted);
  marks.instrumented &&= shifted(marks.instrumented);
}

export function removeVertebra(marks, index) {
  if (index && index === marks.vertebrae.length - 1 && !marks.s1) stepLowest(marks, -1);
  takeOut(marks, index);
}

function takeOut(marks, index) {
  marks.vertebrae.splice(index, 1);
  const shifted = ([upper, lower]) => [upper - (upper > index), lower - (lower >= index)];
  marks.curves &&= marks.curves.map(shifted).filter(([upper, lower]) => upper < lower);
  marks.instrumented &&= [shifted(marks.instrumented)].find(([upper, lower]) => upper <= lower) ?? null;
}

// No index clears both ends. The other end gives way, and rods that are new run to the lowest vertebra.
export function setInstrumented(marks, side, index) {
  if (index === null) return void (marks.instrumented = null);
  const [upper, lower] = marks.instrumented ?? [index, marks.vertebrae.length - 1];
  marks.instrumented = side ? [Math.min(upper, index), index] : [index, Math.max(lower, index)];
}

// A neighbouring curve gives way, since two curves may share one vertebra at most.
export function setEnd(marks, number, side, index) {
  const curves = marks.curves;
  curves[number][side] = index;
  const neighbour = curves[number + (side ? 1 : -1)];
  if (neighbour && side) neighbour[0] = Math.max(neighbour[0], index);
  else if (neighbour) neighbour[1] = Math.min(neighbour[1], index);
}

// Makes the endplate an end of the curve whose own end on that side is nearest.
export function endCurveAt(marks, index, side) {
  const distances = marks.curves.map((curve) =>
    (side ? curve[0] < index : curve[1] > index) ? Math.abs(curve[side] - index) : Infinity,
  );
  if (Math.min(...distances) < Infinity) setEnd(marks, distances.indexOf(Math.min(...distances)), side, index);
}

// The largest angle in the stretches that no curve covers. Returns a sentence when there is no such stretch.
export function addCurve(marks) {
  const named = levels(marks);
  const free = named.flatMap((level, upper) => (level && level !== "C7" ? named.map((_, lower) => [upper, lower]) : []))
    .filter(([upper, lower]) => upper < lower && (marks.curves ?? []).every(([a, b]) => lower <= a || upper >= b));
  if (!free.length) return "There is no room for another curve. Shorten one first.";
  const size = (curve) => angleBetween(curvePlates(marks, curve));
  const largest = free.reduce((best, curve) => (size(curve) > size(best) ? curve : best));
  marks.curves = [...(marks.curves ?? []), largest].sort((a, b) => a[0] - b[0]);
}

// The box that holds the iliac crests: about their points if both are marked, or else about the lowest vertebra.
export function crestsBox(marks, [rows, columns]) {
  if (!hasSpine(marks) || !marks.lowest.startsWith("L")) return { x: 0, y: 0.55 * rows, width: columns, height: 0.45 * rows };
  const lowest = plate(marks, marks.vertebrae.length - 1, 0);
  const crests = [marks.points["iliac-crest-left"], marks.points["iliac-crest-right"]];
  const [x, y] = middle(crests.every(Boolean) ? crests : lowest);
  const width = Math.min(7 * length(lowest), columns);
  return { x: Math.min(Math.max(x - width / 2, 0), columns - width), y: y - 0.2 * width, width, height: 0.5 * width };
}
