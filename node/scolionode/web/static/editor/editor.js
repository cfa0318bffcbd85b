// The editor: what is chosen, and what a press or an answer from the node does.

import { Drawing, meant } from "./drawing.js";
import * as M from "./marks.js";
import { part, say, showAnswer, showFilm } from "./panel.js";
import { TOOLS } from "./tools.js";
import { Viewer } from "./viewer.js";
import { Work } from "./work.js";

const SHORTEST_STROKE = 3;

export class Editor {
  chosen = null; // An endplate: { index, side }.
  tool = null;
  note = "";
  marksHidden = false;
  busy = false;

  constructor(study) {
    this.study = study;
    this.number = study.first;
    this.answer = study.answer;
    this.work = new Work(study, (answer) => this.#take(answer));
    this.viewer = new Viewer(part("films"), study.films, this);
    this.#take(study.answer);
  }

  get marks() {
    return this.work.marks[this.number];
  }

  get picture() {
    return this.viewer.panes[this.number].picture;
  }

  curves(number = this.number) {
    const { view, lines, curves } = this.work.marks[number];
    if (view !== "frontal" || lines) return [];
    return curves ?? this.#found(number).map(({ ends }) => ends).filter(([upper]) => upper >= 0);
  }

  // What the node last measured on a film.
  #measured(number) {
    return this.answer.films[this.study.films[number]?.uid] ?? { title: "Film", curves: [], doubts: "", numbers: "" };
  }

  #found(number) {
    const count = this.work.marks[number].vertebrae.length;
    return this.#measured(number).curves.map(({ ends, name }) => ({ ends: ends.map((end) => count + end), name }));
  }

  activate(number) {
    if (number === this.number || !this.work.marks[number]) return;
    Object.assign(this, { number, chosen: null });
    if (this.tool) this.tool.strokes = [];
    showAnswer(this.answer.summary, this.#measured(number));
  }

  // One step of undo. `edit` may return a sentence for the reviewer.
  change(edit) {
    this.#keepEnds();
    const note = edit(this.marks);
    this.note = typeof note === "string" ? note : "";
    this.work.commit();
  }

  // Found anew after each drag, the end vertebrae would jump away under the reviewer's hand.
  #keepEnds() {
    if (this.curves().length) this.marks.curves ??= structuredClone(this.curves());
  }

  pick(name) {
    this.tool = name && { ...TOOLS[name], strokes: [] };
    this.note = "";
  }

  async finish(action, more) {
    if (this.busy) return;
    this.busy = true;
    this.refresh();
    this.busy = Boolean(await this.work.finish(action, more));
    this.refresh();
  }

  press(number, point, target) {
    this.activate(number);
    document.activeElement?.blur();
    const gesture = this.tool ? this.#stroke(point) : this.#grab(target, point);
    this.refresh();
    return gesture;
  }

  #grab(target, start) {
    if (!target.getAttr("grab")) return null;
    const { grab, choice } = meant(target, start, this.chosen).getAttrs();
    this.chosen = choice ?? null;
    const move = (point, by) => {
      this.#keepEnds();
      grab(point, by);
      this.work.preview();
    };
    return { move, end: () => (this.work.commit(), this.refresh()) };
  }

  #stroke(start) {
    const { tool } = this;
    const line = [start, [...start]];
    tool.strokes.push(line);
    const end = () => {
      if (!tool.clicks && M.length(line) < SHORTEST_STROKE) tool.strokes.pop();
      const done = tool === this.tool && tool.strokes.length === tool.hints.length;
      if (done) {
        this.pick(null);
        this.chosen = null;
        this.change((marks) => tool.place(marks, tool.strokes));
      }
      this.refresh();
      if (done && tool.asks) part(tool.asks).focus();
    };
    return { move: (point) => (line[1] = point), end };
  }

  draw(number, group, pixel) {
    const [drawing, marks, active] = [new Drawing(group, pixel), this.work.marks[number], number === this.number];
    const text = `${this.study.films.length > 1 ? `${number + 1}  ` : ""}${this.#measured(number).title}`;
    drawing.frame(this.study.films[number], marks, { text, active }, this.viewer.panes[number].picture.message);
    if (!this.marksHidden) drawing.marks(marks, this.curves(number), active ? this.chosen : null);
    if (active) this.tool?.strokes.forEach((line) => drawing.sketch(line));
  }

  refresh() {
    const { work, tool, marks } = this;
    if (this.chosen && (marks.lines || !marks.vertebrae[this.chosen.index])) this.chosen = null;
    this.viewer.redraw();
    if (marks) {
      showFilm(marks, this.curves(), this.#found(this.number), this.picture);
      part("film-title").textContent = this.#measured(this.number).title;
      part("chosen").textContent = this.chosen ? (M.levels(marks)[this.chosen.index] ?? "Unnamed") : "Choose a vertebra";
    }
    say("hint", tool ? `${tool.hints[Math.min(tool.strokes.length, tool.hints.length - 1)]} Esc cancels.` : this.note);
    part("films").classList.toggle("placing", Boolean(tool));
    part("editor").toggleAttribute("data-loaded", this.viewer.loaded);
    const enabled = { undo: work.canUndo, redo: work.canRedo, chosen: this.chosen, idle: !this.busy && !this.conflict };
    for (const button of document.querySelectorAll("[data-needs]")) button.disabled = !enabled[button.dataset.needs];
    part("approve").firstChild.textContent = this.busy ? "Saving… " : work.changed ? "Approve changes " : "Approve ";
  }

  #take(answer) {
    if (answer.films) this.answer = answer;
    if ("conflict" in answer) this.conflict = answer.conflict;
    say("problem", answer.error);
    say("conflict", this.conflict?.text);
    if ("others" in answer) say("others", answer.others);
    part("editor").toggleAttribute("data-impossible", Boolean(answer.error));
    showAnswer(this.answer.summary, this.#measured(this.number));
    this.refresh();
  }
}
