// Changes to one film's marks, which pipeline/review/marks.py defines. A point is [x, y] in the upright film.
// An endplate is named by its vertebra's index and a side: 0 for the upper one, 1 for the lower.

export const plus = (a, b, times = 1) => [a[0] + times * b[0], a[1] + times * b[1]];
export const minus = (a, b) => plus(a, b, -1);
export const middle = (points) => points.reduce((sum, point) => plus(sum, point, 1 / points.length), [0, 0]);
export const length = ([a, b]) => Math.hypot(...minus(b, a));
export const leftFirst = (line) => [...line].sort((a, b) => a[0] - b[0]);
export const tilt = ([left, right]) => (Math.atan2(right[1] - left[1], right[0] - left[0]) * 180) / Math.PI;
export const plate = (marks, index, side) => marks.vertebrae[index].slice(2 * side, 2 * side + 2);
export const curvePlates = (marks, curve) => curve.map((index, side) => plate(marks, index, side));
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

function stepLowest(marks, step) {
  const all = names(marks);
  marks.lowest = all[Math.max(all.indexOf(marks.lowest) + step, 0)];
}

const endsAtSacrum = (marks) => marks.lowest === `L${marks.lumbar}`;

// With a step of 1, T5 becomes T6. Returns a sentence when that did more than rename.
export function shiftNames(marks, step) {
  if (step > 0 && endsAtSacrum(marks)) {
    marks.s1 = plate(marks, marks.vertebrae.length - 1, 0);
    takeOut(marks, marks.vertebrae.length - 1);
    return "The lowest vertebra is now S1.";
  }
  stepLowest(marks, step);
  if (step > 0 || !marks.s1) return "";
  marks.s1 = null;
  return "What was marked as S1 no longer is. Add that vertebra, and place S1 again.";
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
  const step = minus(middle(outer.slice(2)), middle(outer.slice(0, 2)));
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
  marks.curves &&= marks.curves.map((curve) => curve.map((end) => end + (end >= index)));
}

export function removeVertebra(marks, index) {
  if (index && index === marks.vertebrae.length - 1 && !marks.s1) stepLowest(marks, -1);
  takeOut(marks, index);
}

function takeOut(marks, index) {
  marks.vertebrae.splice(index, 1);
  marks.curves &&= marks.curves
    .map(([upper, lower]) => [upper - (upper > index), lower - (lower >= index)])
    .filter(([upper, lower]) => upper < lower);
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
