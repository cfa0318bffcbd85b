// Which key does what. A button's key is written on it in the template, and the others are here.

import { ACTIONS, gradeRisser, nextPoints } from "./actions.js";
import * as M from "./marks.js";
import { element } from "./panel.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const LIST_KEYS = [...Object.keys(ARROWS), "Home", "End", "PageUp", "PageDown"];
const TILT_STEP = 0.5;
const [PAN_STEP, CROSS_STEP] = [60, 10]; // Screen pixels.

const arrows = (prefix, action) => Object.fromEntries(Object.entries(ARROWS).map(([key, way]) => [prefix + key, (editor) => action(editor, way)]));
const digits = (from, to, action) => Object.fromEntries(Array.from({ length: to - from + 1 }, (_, n) => [from + n, (editor) => action(editor, from + n)]));
const adjust = (name, by) => ({ picture }) => picture?.adjust({ [name]: picture[name] + by });

function choose(editor, step) {
  const { parts, chosenId } = editor;
  const at = parts.findIndex(({ id }) => id === chosenId);
  editor.choose(parts.at(at < 0 ? Math.min(step, 0) : (at + step) % parts.length)?.id);
}

function onChosen(editor, edit) {
  const { chosen } = editor;
  if (!chosen) return;
  if (chosen.plate) editor.keepEnds();
  editor.change(() => edit(chosen.points));
}

// A line by a fiftieth of its length, and a point by two pixels of the screen.
function nudge(editor, way) {
  onChosen(editor, (points) => M.move(points, M.plus([0, 0], way, points[1] ? M.length(points) / 50 : 2 * editor.viewer.pixel(editor.number))));
}

function chooseOrTilt(editor, [x, y]) {
  if (y) choose(editor, y);
  else if (editor.chosen?.points.length === 1) nudge(editor, [x, y]);
  else onChosen(editor, (line) => M.setTilt(line, M.tilt(line) + x * TILT_STEP));
}

const moveCross = (step) => ({ placing, viewer, number }, way) => {
  placing.cross = M.plus(placing.cross, way, step * viewer.pixel(number));
  viewer.reveal(number, placing.cross);
};

const ALWAYS = {
  ...arrows("", chooseOrTilt),
  ...arrows("Shift+", nudge),
  ...arrows("Control+", ({ viewer }, way) => viewer.pan(M.plus([0, 0], way, -PAN_STEP))),
  ...digits(1, 9, (editor, n) => editor.study.films[n - 1] && (editor.activate(n - 1), editor.viewer.fit(n - 1))),
  "Control+z": ACTIONS.undo,
  "Control+y": ACTIONS.redo,
  "Control+Shift+z": ACTIONS.redo,
  "=": ACTIONS.zoomIn,
  Backspace: ACTIONS.remove,
  Escape: (editor) => editor.cancel(),
  d: adjust("brightness", -0.03),
  "Shift+d": adjust("brightness", 0.03),
  k: adjust("contrast", 0.2),
  "Shift+k": adjust("contrast", -0.2),
  w: ({ viewer, earlier }) => [...viewer.panes, ...earlier.panes].forEach(({ picture }) => picture.setWindow(0.5, 1)),
  p: nextPoints,
  t: () => element("comment").focus(),
};
const IN_A_TOOL = { ...arrows("", moveCross(CROSS_STEP)), ...arrows("Shift+", moveCross(1)), Enter: (editor) => editor.setPoint() };
const noGrade = (editor) => gradeRisser(editor, null);
const AT_THE_CRESTS = { ...digits(6, 9, () => {}), ...digits(0, 5, gradeRisser), Delete: noGrade, Backspace: noGrade };

function nameOf({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  // Many keyboards type [ and ] with AltGr or Option, and digits or signs with Shift.
  if ("[]".includes(key)) return metaKey ? "" : key;
  const modifiers = [(ctrlKey || metaKey) && "Control", altKey && "Alt", shiftKey && /^[a-z]/i.test(key) && "Shift"];
  return [...modifiers.filter(Boolean), key.length === 1 ? key.toLowerCase() : key].join("+");
}

let tabbedTo = null;
addEventListener("keyup", ({ key }) => key === "Tab" && (tabbedTo = document.activeElement));
addEventListener("pointerdown", () => (tabbedTo = null), { capture: true });

// The action for a key, or none. Typing belongs to a text field. A list or a slider gets the arrows only if Tab has
// led to it, and never a letter or a digit, so the shortcuts work after any choice.
export function actionFor(event, editor, named) {
  const { target, key } = event;
  if (document.querySelector("dialog[open]")) return null;
  const leave = () => element("films").focus();
  if (target.matches("textarea, input[type=number]")) return key === "Escape" || (key === "Enter" && !event.shiftKey) ? leave : null;
  if (target.matches("select, input[type=range]")) {
    if (key === "Escape") return leave;
    if (target === tabbedTo && LIST_KEYS.includes(key)) return null;
  }
  const name = nameOf(event);
  const button = element("editor").querySelector(`[aria-keyshortcuts="${CSS.escape(name.replace(/^Shift\+(?=.$)/, ""))}"]`);
  const mode = editor.placing ? IN_A_TOOL : editor.leaveCrests ? AT_THE_CRESTS : {};
  const swallow = target.matches("select") && /^\w$/.test(name) ? () => {} : null;
  return mode[name] ?? ALWAYS[name] ?? named[button?.dataset.do] ?? swallow;
}
