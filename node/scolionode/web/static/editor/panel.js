// Shows the editor's state in the panel that templates/editor.html lays out.

import { CURVE_COLOURS } from "./drawing.js";
import * as M from "./marks.js";

const CRESTS = "Press 0 to 5 for the Risser grade, or Delete for none. Esc goes back.";

export const element = (id) => document.getElementById(id);
const all = (selector) => element("editor").querySelectorAll(selector);

function say(id, text) {
  element(id).hidden = !text;
  (element(id).querySelector("span") ?? element(id)).textContent = text ?? "";
}

// What the node has measured. Its templates escape the text in these pieces.
export function showAnswer(editor) {
  const { refusal, numbers } = editor.measured();
  for (const [id, html] of Object.entries({ summary: editor.answer.summary, refusal, numbers })) element(id).innerHTML = html.trim();
  if (element("outdated")) markDifferences([...all("#outdated .impression")].map((each) => [...each.children]));
}

function markDifferences(versions) {
  for (const line of versions.flat()) {
    line.classList.toggle("differs", versions.some((lines) => lines.every(({ textContent }) => textContent !== line.textContent)));
  }
}

export function showPanel(editor) {
  const { work, saving, marks, conflict } = editor;
  const state = { ...studyState(editor), ...(marks && filmState(editor)) };
  for (const each of all("[data-when]")) each.hidden = !state[each.dataset.when];
  for (const button of all("[data-needs]")) button.disabled = !state[button.dataset.needs];
  element("earlier").hidden = !(state.earlier && editor.earlierShown);
  element("films").classList.toggle("placing", Boolean(editor.placing));
  element("editor").toggleAttribute("data-impossible", Boolean(editor.problem));
  element("editor").toggleAttribute("data-unsaved", saving.unsaved);
  say("hint", editor.note || editor.placing?.hint || (editor.leaveCrests && CRESTS));
  say("problem", editor.problem);
  say("others", editor.others);
  say("conflict", conflict && `${conflict.text}${work.changed ? " Going on joins the changes. Where both changed the same thing, the one here counts." : ""}`);
  say("saved", saving.unsaved ? "Not saved yet" : work.changed ? "Draft saved" : "");
  const verb = editor.answer.rejected ? "Keep rejected" : work.changed ? "Approve changes" : "Approve";
  element("approve").firstChild.textContent = editor.busy ? "Saving…" : verb;
  if (marks) showFilm(editor);
  showFields({ ...(marks && filmValues(marks)), risser: work.state.risser, comment: work.state.comment });
}

function studyState({ work, study, conflict, busy, earlier }) {
  return {
    undo: work.canUndo,
    redo: work.canRedo,
    changed: work.changed,
    unchanged: !work.changed,
    newRevision: conflict?.revision,
    signable: study.maySign && !busy && !conflict,
    crests: work.state.marks.some(({ view }) => view !== "lateral"),
    earlier: earlier.pane,
  };
}

function filmState({ marks, film, chosen, study }) {
  const [spine, open] = [M.hasSpine(marks), !marks.rejected];
  const odd = marks.ruler?.millimetres && film.spacing && marks.ruler.millimetres / (M.length(marks.ruler.line) * film.spacing);
  return {
    film: true,
    open,
    spine,
    chosen,
    vertebra: chosen?.plate,
    rejected: marks.rejected,
    restored: open && film.start.rejected,
    frontal: marks.view === "frontal",
    maybeFrontal: marks.view !== "lateral",
    lateral: marks.view === "lateral",
    curves: spine && marks.view === "frontal",
    empty: open && !spine && !marks.lines,
    lines: open && marks.lines,
    instrumented: spine && marks.instrumented,
    ruler: marks.ruler,
    oddRuler: odd && Math.max(odd, 1 / odd) > study.rulerFactor,
  };
}

function filmValues(marks) {
  const [upperInstrumented, lowerInstrumented] = marks.instrumented ?? [];
  return { ...marks, upperInstrumented, lowerInstrumented, millimetres: marks.ruler?.millimetres || "", confirmed: marks.ruler?.confirmed };
}

function showFields(values) {
  for (const field of all("[data-set]:not(.curve-row *)")) {
    const value = values[field.dataset.set];
    if (field.type === "checkbox") field.checked = value;
    else if (field.tagName === "SELECT" || field !== document.activeElement) field.value = value ?? "";
  }
}

function showFilm(editor) {
  const { marks, picture, film } = editor;
  const [curves, found, levels] = [editor.curves(), editor.found(), M.levels(marks)];
  element("film-title").textContent = editor.measured().title;
  element("chosen").textContent = editor.chosen?.name ?? "Click a mark, or choose one with ↑ and ↓";
  element("rejected").firstChild.textContent = `This film's result was rejected: ${film.rejection}`;
  for (const slider of all("[data-window]")) slider.value = picture[slider.dataset.window];
  if (marks.lines) element("hand-angle").textContent = `${M.angleBetween(marks.lines).toFixed(1)}°`;
  for (const select of all("[data-set$=Instrumented]")) offerLevels(select, [...levels, "S1"], new Option("None", ""));
  const list = element("curves");
  while (list.children.length > curves.length) list.lastElementChild.remove();
  curves.forEach((curve, number) => {
    const row = list.children[number] ?? list.appendChild(element("curve").content.firstElementChild.cloneNode(true));
    row.dataset.curve = number;
    row.style.setProperty("--curve", CURVE_COLOURS[number % 4]);
    row.querySelector("output").textContent = `${M.angleBetween(M.curvePlates(marks, curve)).toFixed(1)}°`;
    row.querySelector("small").textContent = found.find((each) => String(each.ends) === String(curve))?.name ?? "";
    row.querySelectorAll("select").forEach((select, side) => {
      offerLevels(select, levels.map((level) => level !== "C7" && level));
      select.value = curve[side];
    });
  });
}

function offerLevels(select, levels, ...first) {
  // Rebuilding the options would close a list that is open.
  if (select.dataset.levels === String(levels)) return;
  select.dataset.levels = levels;
  select.replaceChildren(...first, ...levels.flatMap((level, index) => (level ? [new Option(level, index)] : [])));
}
