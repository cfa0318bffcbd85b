// The parts of a film's marks that a reviewer can choose, move and remove. Each has one point, or the two of a line.

import * as M from "./marks.js";

// In the order that the arrow keys go through them. `plate` is an endplate's vertebra and side.
export function partsOf(marks, pointSets) {
  if (marks.rejected) return [];
  if (marks.lines) {
    const remove = () => void (marks.lines = null);
    return marks.lines.map((points, n) => ({ id: `line-${n}`, kind: "line", name: `Line ${n + 1}`, points, remove }));
  }
  return [...plates(marks), ...sacrum(marks), ...namedPoints(marks, pointSets), ...ruler(marks)];
}

export const plateId = (index, side) => `plate-${index}-${side}`;

function plates(marks) {
  return M.levels(marks).flatMap((level, index) =>
    ["upper", "lower"].map((word, side) => ({
      id: plateId(index, side),
      kind: "plate",
      name: `${level ?? "Unnamed"}, ${word} endplate`,
      level,
      plate: { index, side },
      points: M.plate(marks, index, side),
      remove: () => M.removeVertebra(marks, index),
    })),
  );
}

function sacrum(marks) {
  return marks.s1 ? [{ id: "s1", kind: "s1", name: "S1", label: "S1", points: marks.s1, remove: () => M.setS1(marks, null) }] : [];
}

function namedPoints(marks, pointSets) {
  return pointSets
    .filter(({ view }) => view === marks.view)
    .flatMap(({ label, places }) => places.map(([id]) => ({ id, label })))
    .filter(({ id }) => marks.points[id])
    .map(({ id, label }) => ({ id, kind: "point", name: label, label, points: [marks.points[id]], remove: () => delete marks.points[id] }));
}

function ruler(marks) {
  if (!marks.ruler) return [];
  const label = `${marks.ruler.millimetres || "?"} mm`;
  return [{ id: "ruler", kind: "ruler", name: "Ruler", label, points: marks.ruler.line, remove: () => void (marks.ruler = null) }];
}
