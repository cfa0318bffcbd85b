// One film's marks as Konva shapes. A shape's `grab(point, by)` is what dragging it does to the marks.

import * as M from "./marks.js";

export const CURVE_COLOURS = ["#ffb347", "#6fd3ff", "#ff8ad8", "#a5e86b"];
const [PLATE, CHOSEN, POINT, FAINT] = ["#5eead4", "#fff45c", "#c4b5fd", "#8794a1"];
const LEVER = 2.2; // How far a Cobb line runs from its endplate's middle, in endplate widths.

// Shapes overlap when the film is small on the screen. A handle under the pointer comes before a line or a name, the
// nearest before the others, and the chosen vertebra's before one in the same place.
export function meant(hit, point, chosen) {
  const pixel = 1 / hit.getParent().getAbsoluteScale().x;
  const distance = (shape) => {
    const head = chosen && shape.getAttr("choice")?.index === chosen.index ? 2 * pixel : 0;
    if (!shape.points) return M.length([[shape.x(), shape.y()], point]) - head;
    const ends = [shape.points().slice(0, 2), shape.points().slice(2)];
    return M.length([ends[0], point]) + M.length([point, ends[1]]) - M.length(ends);
  };
  const nearest = (kind) => hit.getParent().find(kind).filter((each) => each.getAttr("grab")).sort((a, b) => distance(a) - distance(b))[0];
  const handle = nearest("Circle");
  return distance(handle) < 5 * pixel ? handle : nearest(hit.className);
}

// `pixel` is one screen pixel in the film's, so that the marks keep their size at any zoom.
export class Drawing {
  constructor(group, pixel) {
    Object.assign(this, { group, pixel });
  }

  frame(film, marks, heading, message) {
    const [rows, columns] = film.shape;
    this.#text([columns / 2, -32 * this.pixel], heading.text, heading.active ? "#fff" : FAINT, 13);
    if (message) {
      const box = { y: rows / 2, width: columns / this.pixel, padding: 12, align: "center", lineHeight: 1.4 };
      this.group.add(new Konva.Text({ ...this.#lettering("#fff", 15), ...box, text: message }));
    }
    const sides = { left: ["R", "L"], right: ["L", "R"] }[marks.right_side];
    const fronts = { left: ["Front", "Back"], right: ["Back", "Front"] }[marks.front];
    (marks.view === "lateral" ? fronts : sides)?.forEach((letter, n) =>
      this.#text([n * columns + (n ? -5 : 5) * letter.length * this.pixel, -14 * this.pixel], letter, "#fff", letter.length > 1 ? 11 : 16),
    );
  }

  marks(marks, curves, chosen) {
    if (marks.ruler) this.#movable(marks.ruler.line, POINT, "ruler", `${marks.ruler.millimetres || "?"} mm`);
    if (marks.lines) return this.#handLines(marks.lines);
    curves.forEach((curve, number) => this.#curve(marks, curve, number));
    const levels = M.levels(marks);
    marks.vertebrae.forEach((corners, index) => {
      const outline = [0, 1, 3, 2].flatMap((n) => corners[n]);
      this.#line(outline, PLATE, 1, { closed: true, opacity: 0.25, listening: false });
      for (const side of [0, 1]) {
        const ended = curves.findIndex((curve) => curve[side] === index);
        const isChosen = chosen?.index === index && chosen.side === side;
        const colour = isChosen ? CHOSEN : (CURVE_COLOURS[ended % 4] ?? (levels[index] ? PLATE : FAINT));
        const id = `${levels[index]}-${side ? "lower" : "upper"}`;
        this.#movable(M.plate(marks, index, side), colour, id, "", { choice: { index, side } }, isChosen ? 4.5 : 2.5);
      }
      const beside = M.plus(M.middle([corners[0], corners[2]]), [-19 * this.pixel, 0]);
      const whole = { choice: { index, side: 0 }, grab: (_, by) => M.move(corners, by), listening: true };
      this.#text(beside, levels[index] ?? "–", chosen?.index === index ? CHOSEN : "#fff", 12, whole);
    });
    if (marks.s1) this.#movable(marks.s1, POINT, "S1", "S1");
    marks.heads.forEach((head, n) => {
      const radius = Math.max(9, marks.s1 ? (0.55 * M.length(marks.s1)) / this.pixel : 0);
      this.#dot(head, radius, { stroke: POINT, strokeWidth: 1.5, id: `head-${n}`, grab: (_, by) => M.move([head], by) });
      this.#dot(head, 2, { fill: POINT, listening: false });
    });
  }

  // A line that a tool is still drawing.
  sketch(line) {
    this.#line(line.flat(), CHOSEN, 2, { listening: false });
  }

  #handLines(lines) {
    lines.forEach((line, n) => this.#movable(line, CURVE_COLOURS[0], `line-${n}`));
    this.#text(M.middle(lines.flat()), `${M.angleBetween(lines).toFixed(1)}°`, CURVE_COLOURS[0], 20);
  }

  // Each Cobb line ends in a lever that tilts its endplate, which is finer than dragging a corner.
  #curve(marks, curve, number) {
    const plates = M.curvePlates(marks, curve);
    const colour = CURVE_COLOURS[number % 4];
    const concave = M.tilt(plates[0]) > M.tilt(plates[1]) ? 1 : -1;
    const tips = plates.map((plate, side) => {
      const centre = M.middle(plate);
      const tip = M.plus(centre, M.minus(plate[1], plate[0]), concave * LEVER);
      const grab = (point) => M.setTilt(plate, M.tilt(M.leftFirst([centre, point])));
      this.#line([...centre, ...tip], colour, 1.5, { listening: false });
      const lever = { id: `lever-${number}-${side}`, choice: { index: curve[side], side }, grab };
      this.#dot(tip, 6, { fill: colour, stroke: "#000", strokeWidth: 1, hitStrokeWidth: 12, ...lever });
      return tip;
    });
    const label = M.plus(M.middle(tips), [concave * 38 * this.pixel, 0]);
    this.#text(label, `${M.angleBetween(plates).toFixed(1)}°`, colour, 20);
  }

  #movable(line, colour, id, label = "", more = {}, radius = 4.5) {
    // A dark edge keeps the line visible on bright bone.
    this.#line(line.flat(), "#0009", 3.5, { listening: false });
    this.#line(line.flat(), colour, radius > 3 ? 2 : 1.5, { id, hitStrokeWidth: 9, grab: (_, by) => M.move(line, by), ...more });
    line.forEach((end, n) => {
      const handle = { id: `${id}-${n}`, stroke: "#0009", strokeWidth: 1, hitStrokeWidth: 7, grab: (_, by) => M.move([end], by) };
      this.#dot(end, radius, { fill: colour, ...handle, ...more });
    });
    if (label) this.#text(M.plus(M.middle(line), [0, 14 * this.pixel]), label, colour, 12);
  }

  #line(points, stroke, strokeWidth, more) {
    this.group.add(new Konva.Line({ points, stroke, strokeWidth, strokeScaleEnabled: false, lineCap: "round", ...more }));
  }

  #dot([x, y], radius, more) {
    this.group.add(new Konva.Circle({ x, y, radius, scaleX: this.pixel, scaleY: this.pixel, perfectDrawEnabled: false, ...more }));
  }

  #text([x, y], text, colour, size, more = {}) {
    const shape = new Konva.Text({ ...this.#lettering(colour, size), x, y, text, ...more });
    this.group.add(shape.offset({ x: shape.width() / 2, y: shape.height() / 2 }));
  }

  #lettering(fill, fontSize) {
    const outline = { stroke: "#000", strokeWidth: 3, lineJoin: "round", fillAfterStrokeEnabled: true };
    const font = { fontSize, fontFamily: "system-ui, sans-serif", fontStyle: "600" };
    return { fill, ...font, ...outline, scaleX: this.pixel, scaleY: this.pixel, listening: false };
  }
}
