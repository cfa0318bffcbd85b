// Shows the editor's state in the panel that templates/editor.html lays out.

import { CURVE_COLOURS } from "./drawing.js";
import { angleBetween, curvePlates, levels } from "./marks.js";

export const part = (id) => document.getElementById(id);

export function say(id, text) {
  part(id).hidden = !text;
  (part(id).querySelector("span") ?? part(id)).textContent = text ?? "";
}

// What the node has measured. Its templates escape the text in these pieces.
export function showAnswer(summary, film) {
  for (const [id, html] of Object.entries({ summary, doubts: film.doubts, numbers: film.numbers })) part(id).innerHTML = html.trim();
}

export function showFilm(marks, curves, found, picture) {
  const spine = !marks.lines && marks.vertebrae.length > 0;
  const shown = {
    frontal: marks.view === "frontal",
    lateral: marks.view === "lateral",
    spine,
    curves: spine && marks.view === "frontal",
    empty: !spine && !marks.lines,
    ruler: marks.ruler,
    lines: marks.lines,
    s1: spine && marks.s1,
    heads: spine && marks.heads.length,
  };
  for (const element of document.querySelectorAll("[data-when]")) element.hidden = !shown[element.dataset.when];
  const values = { ...marks, millimetres: marks.ruler?.millimetres || "", brightness: 1 - picture.centre, contrast: -Math.log2(picture.width) };
  for (const field of document.querySelectorAll("[data-set]")) {
    if (field.type === "checkbox") field.checked = values[field.dataset.set];
    else if (field.type !== "number" || field !== document.activeElement) field.value = values[field.dataset.set] ?? "";
  }
  if (marks.lines) part("hand-angle").textContent = `${angleBetween(marks.lines).toFixed(1)}°`;
  const list = part("curves");
  while (list.children.length > curves.length) list.lastElementChild.remove();
  curves.forEach((curve, number) => {
    const row = list.children[number] ?? list.appendChild(part("curve").content.firstElementChild.cloneNode(true));
    showCurve(row, marks, curve, number, found.find((each) => String(each.ends) === String(curve))?.name);
  });
}

function showCurve(row, marks, curve, number, name) {
  row.dataset.curve = number;
  row.style.setProperty("--curve", CURVE_COLOURS[number % 4]);
  row.querySelector("output").textContent = `${angleBetween(curvePlates(marks, curve)).toFixed(1)}°`;
  row.querySelector("small").textContent = name ?? "";
  const named = levels(marks);
  row.querySelectorAll("select").forEach((select, side) => {
    // Rebuilding the options would close a list that is open.
    if (select.dataset.levels !== String(named)) {
      select.dataset.levels = named;
      select.replaceChildren(...named.flatMap((level, index) => (level && level !== "C7" ? [new Option(level, index)] : [])));
    }
    select.value = curve[side];
  });
}
