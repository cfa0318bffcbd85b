// One film's marks as Konva shapes. A shape's `grab(point, by)` is what dragging it does, and `part` what it chooses.

import * as M from "./marks.js";
import { plateId } from "./parts.js";

export const CURVE_COLOURS = ["#ffb347", "#6fd3ff", "#ff8ad8", "#a5e86b"];
const [PLATE, CHOSEN, POINT, FAINT, RODS] = ["#5eead4", "#fff45c", "#c4b5fd", "#8794a1", "#ff9a91"];
const LEVER = 2.2; // How far a Cobb line runs from its endplate's middle, in endplate widths.

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// Shapes overlap when the film is small on the screen. A handle under the pointer comes before a line or a name, the
// nearest before the others, and the chosen part's before one in the same place.
export function meant(hit, point, chosen) {
  const pixel = 1 / hit.getParent().getAbsoluteScale().x;
  const distance = (shape) => {
    const head = chosen && shape.getAttr("part") === chosen ? 2 * pixel : 0;
    if (!shape.points) return M.length([[shape.x(), shape.y()], point]) - head;
    const ends = [shape.points().slice(0, 2), shape.points().slice(2)];
    return M.length([ends[0], point]) + M.length([point, ends[1]]) - M.length(ends);
  };
  const nearest = (kind) => hit.getParent().find(kind).filter((each) => each.getAttr("grab")).sort((a, b) => distance(a) - distance(b))[0];
  const handle = nearest("Circle");
  return distance(handle) < 5 * pixel ? handle : nearest(hit.className);
}

export class Drawing {
  // `pixel` is one screen pixel in the film's, so that the marks keep their size at any zoom.
  constructor(group, film) {
    Object.assign(this, { group, film, pixel: 1 / group.getAbsoluteScale().x });
    const [toFilm, { width, height }] = [group.getAbsoluteTransform().copy().invert(), group.getStage().size()];
    this.seen = [toFilm.point({ x: 0, y: 0 }), toFilm.point({ x: width, y: height })];
  }

  // The title and the letters of the sides stay in sight at any zoom.
  frame(marks, heading, message) {
    const [rows, columns] = this.film.shape;
    const [left, right] = [Math.max(this.seen[0].x, 0), Math.min(this.seen[1].x, columns)];
    if (right - left < 60 * this.pixel) return;
    const top = Math.max(this.seen[0].y + 44 * this.pixel, 0);
    this.#text([(left + right) / 2, top - 32 * this.pixel], heading.text, heading.active ? "#fff" : FAINT, 13);
    if (message) {
      const box = { y: rows / 2, width: columns / this.pixel, padding: 12, align: "center", lineHeight: 1.4 };
      this.group.add(new Konva.Text({ ...this.#lettering("#fff", 15), ...box, text: message }));
    }
    const sides = { left: ["R", "L"], right: ["L", "R"] }[marks.right_side];
    const fronts = { left: ["Front", "Back"], right: ["Back", "Front"] }[marks.front];
    (marks.view === "lateral" ? fronts : sides)?.forEach((letter, n) => {
      const inward = 5 * letter.length * this.pixel;
      this.#text([n ? right - inward : left + inward, top - 14 * this.pixel], letter, "#fff", letter.length > 1 ? 11 : 16);
    });
  }

  // `chosen` is the id of one of the `parts`.
  marks(marks, parts, curves, chosen) {
    if (M.hasSpine(marks)) this.#spine(marks, curves, parts.find(({ id }) => id === chosen)?.plate?.index);
    for (const part of parts) {
      const ended = curves.findIndex((curve) => part.plate && curve[part.plate.side] === part.plate.index);
      const own = { plate: CURVE_COLOURS[ended % 4] ?? (part.level ? PLATE : FAINT), line: CURVE_COLOURS[0] }[part.kind];
      this.#part(part, part.id === chosen ? CHOSEN : (own ?? POINT), part.plate && part.id !== chosen ? 2.5 : 4.5);
    }
    if (marks.lines && !marks.rejected) this.#angle(marks.lines, M.middle(marks.lines.flat()), CURVE_COLOURS[0]);
    for (const label of this.group.find(".angle")) label.moveToTop();
  }

  // What a tool has taken so far, and where the keyboard would set the next point.
  placing({ sketches, cross }) {
    for (const points of sketches) {
      this.#line(points.flat(), CHOSEN, 2, { listening: false });
      this.#dot(points[0], 3, { fill: CHOSEN, listening: false });
    }
    for (const arm of [[12, 0], [0, 12]]) {
      this.#line([-1, 1].flatMap((way) => M.plus(cross, arm, way * this.pixel)), CHOSEN, 1, { listening: false });
    }
  }

  #spine(marks, curves, chosenIndex) {
    curves.forEach((curve, number) => this.#curve(marks, curve, number));
    const [levels, [upperRod, lowerRod]] = [M.levels(marks), marks.instrumented ?? []];
    // On a small picture only every second or third name has room.
    const pitch = M.length([0, -1].map((at) => M.middle(marks.vertebrae.at(at)))) / (levels.length - 1) / this.pixel;
    const every = Math.ceil(13 / pitch) || 1;
    marks.vertebrae.forEach((corners, index) => {
      const outline = [0, 1, 3, 2].flatMap((n) => corners[n]);
      this.#line(outline, PLATE, 1, { closed: true, opacity: 0.25, listening: false });
      const beside = M.plus(M.middle([corners[0], corners[2]]), [-19 * this.pixel, 0]);
      const whole = { part: plateId(index, 0), grab: (_, by) => M.move(corners, by), listening: true };
      const colour = index === chosenIndex ? CHOSEN : upperRod <= index && index <= lowerRod ? RODS : "#fff";
      if (index % every === 0 || index === chosenIndex) this.#text(beside, levels[index] ?? "–", colour, 12, whole);
    });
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
      const lever = { id: `lever-${number}-${side}`, part: plateId(curve[side], side), grab };
      this.#dot(tip, 6, { fill: colour, stroke: "#000", strokeWidth: 1, hitStrokeWidth: 12, ...lever });
      return tip;
    });
    this.#angle(plates, M.plus(M.middle(tips), [concave * 38 * this.pixel, 0]), colour);
  }

  // An angle is written on its own film, and in sight for as long as its lines are.
  #angle(lines, [x, y], colour) {
    const [[left, right], [middle]] = [this.seen, M.middle(lines.flat())];
    const columns = this.film.shape[1];
    const size = clamp(columns / this.pixel / 12, 13, 20);
    const onFilm = clamp(x, 1.5 * size * this.pixel, columns - 1.5 * size * this.pixel);
    const at = left.x < middle && middle < right.x ? clamp(onFilm, left.x, right.x) : onFilm;
    this.#text([at, y], `${M.angleBetween(lines).toFixed(1)}°`, colour, size, { name: "angle" });
  }

  #part({ id, points, label }, colour, radius) {
    if (points.length > 1) {
      // A dark edge keeps the line visible on bright bone.
      this.#line(points.flat(), "#0009", 3.5, { listening: false });
      this.#line(points.flat(), colour, radius > 3 ? 2 : 1.5, { id, part: id, hitStrokeWidth: 9, grab: (_, by) => M.move(points, by) });
    }
    points.forEach((end, n) => {
      const handle = { id: `${id}-${n}`, part: id, stroke: "#0009", strokeWidth: 1, hitStrokeWidth: 7, grab: (_, by) => M.move([end], by) };
      this.#dot(end, radius, { fill: colour, ...handle });
    });
    if (label) this.#text(M.plus(M.middle(points), [0, 14 * this.pixel]), label, colour, points.length > 1 ? 12 : 11);
  }

  #line(points, stroke, strokeWidth, more) {
    this.group.add(new Konva.Line({ points, stroke, strokeWidth, strokeScaleEnabled: false, lineCap: "round", ...more }));
  }

  #dot([x, y], radius, more) {
    this.group.add(new Konva.Circle({ x, y, radius, scaleX: this.pixel, scaleY: this.pixel, perfectDrawEnabled: false, ...more }));
  }

  // A text that the edge would cut is moved in, since half of 24.9° or of T12 reads as something else.
  #text([x, y], text, colour, size, more = {}) {
    const shape = new Konva.Text({ ...this.#lettering(colour, size), x, y, text, ...more });
    shape.fontSize(size * Math.min((this.group.getStage().width() - 8) / shape.width(), 1));
    const offset = { x: shape.width() / 2, y: shape.height() / 2 };
    for (const axis of ["x", "y"]) {
      const [half, at, [from, to]] = [(offset[axis] + 2) * this.pixel, shape[axis](), this.seen.map((corner) => corner[axis])];
      if (from - half < at && at < to + half) shape[axis](clamp(at, from + half, to - half));
    }
    this.group.add(shape.offset(offset));
  }

  #lettering(fill, fontSize) {
    const outline = { stroke: "#000", strokeWidth: 3, lineJoin: "round", fillAfterStrokeEnabled: true };
    const font = { fontSize, fontFamily: "system-ui, sans-serif", fontStyle: "600" };
    return { fill, ...font, ...outline, scaleX: this.pixel, scaleY: this.pixel, listening: false };
  }
}
