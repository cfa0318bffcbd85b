// What the editor's buttons and fields do. Each gets the editor, and the control if there is one.

import * as M from "./marks.js";
import { element } from "./panel.js";
import { plateId } from "./parts.js";
import { TOOLS, pointsTool } from "./tools.js";

const hasSpine = ({ marks }) => marks && M.hasSpine(marks);
const onSpine = (edit) => (editor, control) => hasSpine(editor) && editor.change((marks) => edit(marks, editor, control));
const pickOnSpine = (tool) => (editor) => hasSpine(editor) && editor.pick(tool);
const curveOf = (control) => Number(control.closest("[data-curve]").dataset.curve);
const numberOrNull = (text) => (text === "" ? null : Number(text));

// From here on the curves are the reviewer's own, starting with those that were shown.
const onCurves = (edit) =>
  onSpine((marks, editor, control) => {
    if (marks.view !== "frontal") return;
    marks.curves ??= structuredClone(editor.curves());
    return edit(marks, control, editor);
  });

const add = (below) => (editor) => {
  if (!hasSpine(editor)) return ACTIONS.draw(editor);
  const plate = editor.chosen?.plate;
  const index = plate ? plate.index + below : below * editor.marks.vertebrae.length;
  editor.change((marks) => M.addVertebra(marks, index));
  editor.choose(plateId(index, below));
};

const endAt = (side) => (editor) => {
  const plate = editor.chosen?.plate;
  if (plate && editor.curves().length) onCurves((marks) => M.endCurveAt(marks, plate.index, side))(editor);
};

const zoom = (factor) => ({ viewer, chosen, number, placing }) => {
  const point = placing?.cross ?? (chosen && M.middle(chosen.points));
  viewer.zoom(factor, point && viewer.onScreen(number, point));
};

function twoLines(editor) {
  const view = editor.marks?.view;
  if (view === "frontal") editor.pick(TOOLS.lines);
  else editor.note = view ? "Two lines measure a Cobb angle, which needs a frontal film." : "Set the film's view first.";
}

function crests(editor) {
  if (editor.leaveCrests) return editor.cancel();
  const views = editor.work.state.marks.map(({ view }) => view);
  const number = views[editor.number] === "frontal" ? editor.number : views.includes("frontal") ? views.indexOf("frontal") : views.indexOf(null);
  if (number < 0) return;
  editor.cancel();
  editor.activate(number);
  editor.leaveCrests = editor.viewer.enlarge(number, M.crestsBox(editor.marks, editor.film.shape));
}

export function gradeRisser(editor, grade) {
  editor.work.state.risser = grade;
  editor.work.commit();
  if (editor.leaveCrests) editor.cancel();
}

// Each press goes on to the view's next set of points.
export function nextPoints(editor) {
  const sets = editor.study.pointSets.filter(({ view }) => view === editor.marks?.view);
  const set = sets[(sets.indexOf(editor.placing?.tool.set) + 1) % sets.length];
  if (set) pickOnSpine({ ...pointsTool(set), set })(editor);
}

export const ACTIONS = {
  undo: (editor) => (editor.placing ? editor.cancel() : editor.work.undo()),
  redo: ({ work }) => work.redo(),
  reset: (editor) => editor.change((marks) => void Object.assign(marks, structuredClone(editor.film.automated))),
  discard: (editor) => {
    editor.cancel();
    editor.work.discard();
    editor.note = "Your changes are discarded. Z brings them back.";
  },
  restore: ({ marks, work }) => ((marks.rejected = false), work.commit()),
  takeOffered: ({ study, work }) => {
    study.films.forEach(({ key }, n) => (work.state.marks[n] = structuredClone(study.offered[key] ?? work.state.marks[n])));
    work.commit();
  },
  zoomIn: zoom(1.5),
  zoomOut: zoom(1 / 1.5),
  fit: ({ viewer }) => viewer.fit(),
  hide: (editor) => (editor.marksHidden = !editor.marksHidden),
  earlier: (editor) => (editor.earlierShown = !editor.earlierShown),
  crests,
  help: () => element("help").showModal(),
  namesUp: onSpine(M.namesUp),
  namesDown: onSpine(M.namesDown),
  addAbove: add(0),
  addBelow: add(1),
  remove: (editor) => editor.chosen && editor.change(editor.chosen.remove),
  upperEnd: endAt(0),
  lowerEnd: endAt(1),
  addCurve: onCurves(M.addCurve),
  removeCurve: onCurves((marks, button) => marks.curves.splice(curveOf(button), 1)),
  findCurves: onSpine((marks) => (marks.curves = null)),
  draw: (editor) => !editor.marks?.lines && editor.pick(TOOLS.vertebra),
  s1: pickOnSpine(TOOLS.s1),
  ruler: pickOnSpine(TOOLS.ruler),
  points: (editor, { value }) => editor.pick(pointsTool(editor.study.pointSets[value])),
  lines: twoLines,
  removeLines: (editor) => editor.change((marks) => (marks.lines = null)),
  removeRuler: (editor) => editor.change((marks) => (marks.ruler = null)),
};

const onMarks = (edit) => (editor, field) => editor.change((marks) => void edit(marks, field));
const choice = onMarks((marks, { dataset, value }) => (marks[dataset.set] = value || null));

// A field counts when it is left or its choice is made, so that typing 350 is one step of undo.
export const FIELDS = {
  view: choice,
  posture: choice,
  right_side: choice,
  front: choice,
  ribs: onMarks((marks, { value }) => M.setRibs(marks, Number(value))),
  lumbar: onMarks((marks, { value }) => M.setLumbar(marks, Number(value))),
  upperInstrumented: onMarks((marks, { value }) => M.setInstrumented(marks, 0, numberOrNull(value))),
  lowerInstrumented: onMarks((marks, { value }) => M.setInstrumented(marks, 1, numberOrNull(value))),
  upperEnd: onCurves((marks, field) => M.setEnd(marks, curveOf(field), 0, Number(field.value))),
  lowerEnd: onCurves((marks, field) => M.setEnd(marks, curveOf(field), 1, Number(field.value))),
  millimetres: onMarks(({ ruler }, { value }) => ruler && Object.assign(ruler, { millimetres: Number(value), confirmed: false })),
  confirmed: onMarks(({ ruler }, { checked }) => (ruler.confirmed = checked)),
  never_prior: onMarks((marks, { checked }) => (marks.never_prior = checked)),
  risser: (editor, { value }) => gradeRisser(editor, numberOrNull(value)),
  comment: ({ work }) => work.commit(),
};
