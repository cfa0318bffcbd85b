// The patient's earlier film. It shows the same vertebrae as today's, at the same size, wherever that is zoomed or panned.

import * as M from "./marks.js";
import { partsOf } from "./parts.js";
import { Viewport, dragWindow } from "./viewport.js";

export class Earlier extends Viewport {
  #alignments = new Map();

  // `pictures` has one for each view that an earlier visit shows.
  constructor(container, pictures, editor) {
    const toViewer = ({ x, y }) => ({ x: x + this.stripStart, y });
    const drag = (button, by) => (button === 2 ? dragWindow(this.pane.picture, by) : editor.viewer.pan(by), editor.redraw());
    super(container, {
      resize: () => editor.redraw(),
      zoom: (factor, at) => editor.viewer.zoom(factor, toViewer(at)),
      press: (_, { button }) => ({ move: (_, by) => drag(button, by) }),
    });
    this.editor = editor;
    this.byView = Object.fromEntries(Object.entries(pictures).map(([view, picture]) => [view, this.add(picture, `earlier-${view}`, {})]));
    this.stage.getLayers().at(-1).listening(false);
  }

  // The one that goes with the film that the reviewer works on.
  get pane() {
    return this.byView[this.editor.marks?.view];
  }

  follow() {
    const { editor, pane, stage } = this;
    if (!pane || !stage.width()) return;
    const { viewer, number } = editor;
    const [{ film }, { today, then, ratio }] = [pane.picture, this.#alignment(number, pane)];
    // The viewer may be wider. This shows the strip of it that the spine runs through.
    const spine = viewer.onScreen(number, spineAt(editor.film, viewer.focus(number)[1])).x;
    this.stripStart = Math.max(Math.min(spine - stage.width() / 2, viewer.stage.width() - stage.width()), 0);
    const [scale, { x, y }] = [1 / (viewer.pixel(number) * ratio), viewer.onScreen(number, today)];
    stage.setAttrs({ x: x - this.stripStart - scale * then[0], y: y - scale * then[1], scaleX: scale, scaleY: scale });
    for (const each of this.panes) each.image.visible(each === pane);
    pane.picture.load();
    this.paint((drawing) => {
      if (editor.showsMarks) drawing.marks(film.marks, partsOf(film.marks, editor.study.pointSets), film.marks.curves ?? [], null);
      drawing.frame(film.marks, { text: film.title, active: true }, pane.picture.message);
    });
  }

  // By the marks that the page opened with, so that the film holds still under a correction.
  #alignment(number, pane) {
    const key = `${number} ${pane.group.id()}`;
    if (!this.#alignments.has(key)) this.#alignments.set(key, align(this.editor.study.films[number], pane.picture.film));
    return this.#alignments.get(key);
  }
}

// A point of each film that lies at the same place of the spine, and the earlier film's pixels to one of today's.
function align(today, earlier) {
  const centres = (marks) => new Map(M.levels(marks).map((level, index) => [level, M.middle(marks.vertebrae[index])]));
  const [now, then] = [centres(today.start), centres(earlier.marks)];
  const shared = [...now.keys()].filter((level) => level && then.has(level));
  const axis = (found, { shape: [rows, columns] }) =>
    shared.length > 2 ? shared.map((level) => found.get(level)) : [[columns / 2, 0], [columns / 2, rows]];
  const [a, b] = [axis(now, today), axis(then, earlier)];
  const span = (points) => M.length([points[0], points.at(-1)]);
  return { today: M.middle(a), then: M.middle(b), ratio: span(b) / span(a) };
}

// The middle of the spine at a height of the film.
function spineAt({ start, shape }, y) {
  const centres = start.vertebrae.map(M.middle);
  const [above, below] = [centres.findLast((each) => each[1] <= y), centres.find((each) => each[1] > y)];
  if (!above || !below) return above ?? below ?? [shape[1] / 2, y];
  return M.plus(above, M.minus(below, above), (y - above[1]) / (below[1] - above[1]));
}
