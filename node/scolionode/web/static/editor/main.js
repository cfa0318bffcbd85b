// The editor's buttons, fields and keys.

import { Editor } from "./editor.js";
import * as M from "./marks.js";
import { part } from "./panel.js";

const study = JSON.parse(part("editor").dataset.study);
const editor = new Editor(study);
const { work, viewer } = editor;
const TILT_STEP = 0.5;

const change = (edit) => editor.marks && editor.change(edit);
const onSpine = (edit) => editor.marks?.vertebrae.length && !editor.marks.lines && change(edit);
const onChosen = (edit) => editor.chosen && change((marks) => edit(marks, editor.chosen));
const onPlate = (edit) => onChosen((marks, { index, side }) => edit(M.plate(marks, index, side)));
const chosenPoint = () => editor.chosen && M.middle(M.plate(editor.marks, editor.chosen.index, editor.chosen.side));
const curveOf = (element) => Number(element.closest("[data-curve]").dataset.curve);

function choose(step) {
  const last = 2 * (editor.marks?.vertebrae.length ?? 0) - 1;
  if (last < 0 || editor.marks.lines) return;
  const at = editor.chosen ? 2 * editor.chosen.index + editor.chosen.side + step : step > 0 ? 0 : last;
  const kept = Math.min(Math.max(at, 0), last);
  editor.chosen = { index: Math.floor(kept / 2), side: kept % 2 };
  viewer.reveal(editor.number, chosenPoint());
}

function add(below) {
  if (!editor.marks?.vertebrae.length) return editor.marks && editor.pick("vertebra");
  const index = editor.chosen ? editor.chosen.index + below : below * editor.marks.vertebrae.length;
  onSpine((marks) => M.addVertebra(marks, index));
  editor.chosen = { index, side: below };
  if (!editor.marks.lines) viewer.reveal(editor.number, chosenPoint());
}

const zoom = (factor) => viewer.zoom(factor, editor.chosen ? viewer.onScreen(editor.number, chosenPoint()) : undefined);
const nudge = (x, y) => onPlate((plate) => M.move(plate, [x, y].map((step) => (step * M.length(plate)) / 50)));
const endAt = (side) => editor.curves().length && onChosen((marks, { index }) => M.endCurveAt(marks, index, side));

const ACTIONS = {
  approve: () => !editor.conflict && editor.finish("approve"),
  reject: () => !editor.conflict && part("rejection").showModal(),
  skip: () => location.assign(study.urls.next),
  discard: () => editor.finish("discard"),
  keep: () => editor.finish("keep", { based_on: editor.conflict.revision }),
  takeOffered: () => {
    const offered = JSON.parse(part("offered").dataset.films);
    change(() => study.films.forEach(({ uid }, n) => (work.marks[n] = offered[uid] ?? work.marks[n])));
  },
  undo: () => work.undo(),
  redo: () => work.redo(),
  reset: () => change(() => (work.marks[editor.number] = structuredClone(study.films[editor.number].automated))),
  zoomIn: () => zoom(1.5),
  zoomOut: () => zoom(1 / 1.5),
  fit: () => (viewer.fit(), viewer.panes.forEach(({ picture }) => picture.setWindow(0.5, 1))),
  hide: () => (editor.marksHidden = !editor.marksHidden),
  help: () => part("help").showModal(),
  cancel: () => (editor.pick(null), (editor.chosen = null)),
  namesUp: () => onSpine((marks) => M.shiftNames(marks, -1)),
  namesDown: () => onSpine((marks) => M.shiftNames(marks, 1)),
  addAbove: () => add(0),
  addBelow: () => add(1),
  remove: () => onChosen((marks, { index }) => M.removeVertebra(marks, index)),
  upperEnd: () => endAt(0),
  lowerEnd: () => endAt(1),
  addCurve: () => onSpine(M.addCurve),
  findCurves: () => change((marks) => (marks.curves = null)),
  removeCurve: (button) => change((marks) => marks.curves.splice(curveOf(button), 1)),
  place: (button) => editor.pick(button.value),
  draw: () => editor.marks && !editor.marks.lines && editor.pick("vertebra"),
  lines: () => editor.marks && editor.pick("lines"),
  clear: (button) => change((marks) => (marks[button.value] = button.value === "heads" ? [] : null)),
};

const FIELDS = {
  ribs: (marks, value) => M.setRibs(marks, Number(value)),
  lumbar: (marks, value) => M.setLumbar(marks, Number(value)),
  millimetres: (marks, value) => marks.ruler && (marks.ruler.millimetres = Number(value)),
  never_prior: (marks, _, field) => (marks.never_prior = field.checked),
};

// A button's key is written on it in the template. These have no button.
const KEYS = {
  ArrowUp: () => choose(-1),
  ArrowDown: () => choose(1),
  ArrowLeft: () => onPlate((plate) => M.setTilt(plate, M.tilt(plate) - TILT_STEP)),
  ArrowRight: () => onPlate((plate) => M.setTilt(plate, M.tilt(plate) + TILT_STEP)),
  "Shift+ArrowUp": () => nudge(0, -1),
  "Shift+ArrowDown": () => nudge(0, 1),
  "Shift+ArrowLeft": () => nudge(-1, 0),
  "Shift+ArrowRight": () => nudge(1, 0),
  "Control+z": ACTIONS.undo,
  "Control+y": ACTIONS.redo,
  "Control+Shift+z": ACTIONS.redo,
  Escape: ACTIONS.cancel,
  "=": ACTIONS.zoomIn,
  ...Object.fromEntries([...document.querySelectorAll("[data-key]")].map(({ dataset }) => [dataset.key, ACTIONS[dataset.do]])),
  ...Object.fromEntries(study.films.slice(0, 9).map((_, n) => [n + 1, () => (editor.activate(n), viewer.fit(n))])),
  // A key that is held down, or pressed early, must not approve a study that nobody has seen.
  a: ({ repeat }) => !repeat && viewer.loaded && ACTIONS.approve(),
};

function keyOf({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  // Many keyboards type [ and ] with AltGr or Option.
  if ("[]".includes(key)) return metaKey ? "" : key;
  const control = ctrlKey || metaKey;
  const modifiers = [control && "Control", altKey && "Alt", shiftKey && (control || key.length > 1) && "Shift"];
  return [...modifiers.filter(Boolean), key.length === 1 ? key.toLowerCase() : key].join("+");
}

addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]")) return;
  if (event.target.closest("textarea, select, input:not([type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const action = KEYS[keyOf(event)];
  if (!action || editor.busy) return;
  event.preventDefault();
  action(event);
  editor.refresh();
});

addEventListener("click", ({ target }) => {
  const button = target.closest("[data-do]");
  if (!button) return;
  ACTIONS[button.dataset.do](button);
  editor.refresh();
});

addEventListener("input", ({ target }) => {
  const [{ set, end }, { value }] = [target.dataset, target];
  if (set === "brightness") editor.picture.setWindow(1 - value, editor.picture.width);
  else if (set === "contrast") editor.picture.setWindow(editor.picture.centre, 2 ** -value);
  else if (set) change((marks) => void (FIELDS[set] ? FIELDS[set](marks, value, target) : (marks[set] = value || null)));
  else if (end) change((marks) => M.setEnd(marks, curveOf(target), Number(end), Number(value)));
  else if (target.id === "risser" || target.id === "comment") {
    Object.assign(work, { risser: part("risser").value ? Number(part("risser").value) : null, comment: part("comment").value });
    work.save();
  }
  editor.refresh();
});

part("rejection").addEventListener("submit", ({ submitter }) => {
  if (submitter.value === "reject") editor.finish("reject", { comment: part("reason").value });
});
part("risser").value = work.risser ?? "";
part("comment").value = work.comment;
