// One study in the editor: what is chosen, and what a press or an answer from the node does.

import { meant } from "./drawing.js";
import { Earlier } from "./earlier.js";
import * as M from "./marks.js";
import { element, showAnswer, showPanel } from "./panel.js";
import { partsOf } from "./parts.js";
import { Saving } from "./saving.js";
import { Placing } from "./tools.js";
import { Viewer } from "./viewer.js";
import { Work } from "./work.js";

const CURVE = 10; // Degrees.

export class Editor {
  chosenId = null;
  placing = null;
  leaveCrests = null; // While the iliac crests are enlarged, what brings back the view before.
  dragging = false;
  note = "";
  marksHidden = false;
  busy = false;
  #scheduled = false;
  #closed = false;

  // `pictures` has `today`, one for each film, and `earlier`, by view.
  constructor(study, pictures, earlierShown) {
    Object.assign(this, { study, earlierShown, number: study.first });
    this.saving = new Saving(study, () => this.work.draft, (answer) => this.take(answer));
    this.work = new Work(study.films, this.saving.resumed ?? study.draft, () => this.saving.save());
    this.viewer = new Viewer(element("films"), pictures.today, this);
    this.earlier = new Earlier(element("earlier"), pictures.earlier, this);
    for (const picture of [...pictures.today, ...Object.values(pictures.earlier)]) picture.onChange = () => this.refresh();
    pictures.today.forEach((picture) => picture.load());
    this.take(study.answer);
    if (this.saving.resumed) this.saving.save();
  }

  close() {
    this.#closed = true;
    this.viewer.destroy();
    this.earlier.destroy();
  }

  get marks() {
    return this.work.state.marks[this.number];
  }

  get film() {
    return this.study.films[this.number];
  }

  get picture() {
    return this.viewer.panes[this.number]?.picture;
  }

  get parts() {
    return this.marks ? partsOf(this.marks, this.study.pointSets) : [];
  }

  // They would hide the apophyses that a Risser grade is read from.
  get showsMarks() {
    return !this.marksHidden && !this.leaveCrests;
  }

  get chosen() {
    return this.parts.find(({ id }) => id === this.chosenId);
  }

  curves(number = this.number) {
    const marks = this.work.state.marks[number];
    if (marks?.view !== "frontal" || !M.hasSpine(marks)) return [];
    return marks.curves ?? this.found(number).map(({ ends }) => ends).filter(([upper]) => upper >= 0);
  }

  // What the node last measured on a film.
  measured(number = this.number) {
    return this.answer.films[this.study.films[number]?.key] ?? { title: "Film", curves: [], refusal: "", numbers: "" };
  }

  found(number = this.number) {
    const count = this.work.state.marks[number].vertebrae.length;
    return this.measured(number).curves.map(({ ends, name }) => ({ ends: ends.map((end) => count + end), name }));
  }

  activate(number) {
    if (number === this.number || !this.study.films[number]) return;
    Object.assign(this, { number, chosenId: null, placing: null, note: "" });
    showAnswer(this);
  }

  // One step of undo. `edit` may return a sentence for the reviewer.
  change(edit) {
    if (!this.marks || this.marks.rejected) return;
    const note = edit(this.marks);
    this.note = typeof note === "string" ? note : "";
    this.work.commit();
  }

  // Found anew after each move, the end vertebrae would jump away under the reviewer's hand.
  keepEnds() {
    const curves = this.curves().filter((curve) => M.angleBetween(M.curvePlates(this.marks, curve)) >= CURVE);
    if (curves.length) this.marks.curves ??= structuredClone(curves);
  }

  choose(id) {
    this.chosenId = id;
    if (this.chosen) this.viewer.reveal(this.number, M.middle(this.chosen.points));
  }

  pick(tool) {
    if (!this.marks || this.marks.rejected) return;
    const cross = this.chosen ? M.middle(this.chosen.points) : this.viewer.focus(this.number);
    Object.assign(this, { placing: new Placing(tool, cross), chosenId: null, note: "" });
    element("films").focus();
  }

  // At the tool's cross. Its last point makes the change.
  setPoint() {
    const { placing } = this;
    placing.set();
    if (placing.step) return;
    this.placing = null;
    this.change((marks) => placing.tool.place(marks, placing.finished));
    this.refresh();
    if (placing.tool.asks) element(placing.tool.asks).focus();
  }

  cancel() {
    this.leaveCrests?.();
    Object.assign(this, { placing: null, leaveCrests: null, chosenId: null, note: "" });
  }

  press(number, point, target) {
    // A field that is left gives its value to the film that it belongs to.
    element("films").focus();
    if (this.busy) return null;
    if (!this.placing) this.activate(number);
    const gesture = number !== this.number ? null : this.placing ? this.#stroke(point) : this.#grab(target, point);
    this.dragging = Boolean(gesture);
    this.refresh();
    return gesture && { move: gesture.move, end: () => ((this.dragging = false), gesture.end(), this.refresh()) };
  }

  #grab(target, start) {
    if (!target.getAttr("grab")) return null;
    const { grab, part } = meant(target, start, this.chosenId).getAttrs();
    this.chosenId = part;
    const move = (point, by) => {
      if (this.chosen?.plate) this.keepEnds();
      grab(point, by);
      this.saving.preview();
    };
    return { move, end: () => this.work.commit() };
  }

  #stroke(start) {
    const { placing } = this;
    placing.cross = start;
    if (placing.step.size > 1 && !placing.begun.length) placing.set();
    return { move: (point) => (placing.cross = point), end: () => placing === this.placing && this.setPoint() };
  }

  take(answer) {
    if (answer.films) this.answer = answer;
    if ("conflict" in answer) this.conflict = answer.conflict;
    if ("others" in answer) this.others = answer.others;
    this.problem = answer.error;
    if (this.#closed) return;
    showAnswer(this);
    this.refresh();
  }

  refresh() {
    if (this.#closed) return;
    showPanel(this);
    this.redraw();
  }

  redraw() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      if (this.#closed) return;
      this.viewer.paint((drawing, number) => this.#draw(drawing, number));
      this.earlier.follow();
      if (this.viewer.loaded) this.shownAt ??= performance.now();
      element("editor").toggleAttribute("data-loaded", this.viewer.loaded);
    });
  }

  #draw(drawing, number) {
    const [marks, active] = [this.work.state.marks[number], number === this.number];
    const title = `${this.study.films.length > 1 ? `${number + 1}  ` : ""}${this.measured(number).title}`;
    const heading = { text: marks.rejected ? `${title}, rejected` : title, active };
    if (this.showsMarks) {
      drawing.marks(marks, partsOf(marks, this.study.pointSets), this.curves(number), active ? this.chosenId : null);
    }
    drawing.frame(marks, heading, this.viewer.panes[number].picture.message);
    if (active && this.placing) drawing.placing(this.placing);
  }
}
