// Today's films side by side, with zoom, pan and window.

import { middle, minus } from "./marks.js";
import { Viewport, dragWindow } from "./viewport.js";

const HEIGHT = 1000; // Of every film, in the stage's units.
const GAP = 30;
const MARGIN = 12; // Screen pixels, as is the room for a film's title.
const TITLE = 34;

export class Viewer extends Viewport {
  #fitted = null; // The box that fills the stage, until the reviewer zooms or pans.

  // `editor` has `press(number, point, target)` and `redraw()`.
  constructor(container, pictures, editor) {
    super(container, {
      resize: () => (this.#fitted ? this.#fill(this.#fitted) : editor.redraw()),
      zoom: (factor, at) => this.zoom(factor, at),
      press: (target, event) => this.#press(target, event),
    });
    this.editor = editor;
    let x = 0;
    pictures.forEach((picture, number) => {
      const [rows, columns] = picture.film.shape;
      const pane = this.add(picture, `film-${number}`, { x, scaleX: HEIGHT / rows, scaleY: HEIGHT / rows });
      pane.box = { x, y: 0, width: (columns * HEIGHT) / rows, height: HEIGHT };
      x += pane.box.width + GAP;
    });
    this.all = { x: 0, y: 0, width: Math.max(x - GAP, 1), height: HEIGHT };
    this.fit();
  }

  get loaded() {
    return this.panes.every((pane) => pane.picture.raster);
  }

  // One film, or all.
  fit(number) {
    this.#fill(this.panes[number]?.box ?? this.all);
  }

  // A box in a film's own pixels. Returns a function that brings back the view before.
  enlarge(number, { x, y, width, height }) {
    const [fitted, scale, position] = [this.#fitted, this.stage.scaleX(), this.stage.position()];
    const { group } = this.panes[number];
    this.#fill({ ...group.getTransform().point({ x, y }), width: width * group.scaleX(), height: height * group.scaleX() });
    return () => (fitted ? this.#fill(fitted) : this.#place(scale, position.x, position.y));
  }

  zoom(factor, at = { x: this.stage.width() / 2, y: this.stage.height() / 2 }) {
    const old = this.stage.scaleX();
    const ratio = Math.min(Math.max(old * factor, 0.1), 60) / old;
    this.#place(old * ratio, at.x - (at.x - this.stage.x()) * ratio, at.y - (at.y - this.stage.y()) * ratio);
  }

  pan([x, y]) {
    this.#place(this.stage.scaleX(), this.stage.x() + x, this.stage.y() + y);
  }

  onScreen(number, [x, y]) {
    return this.panes[number].group.getAbsoluteTransform().point({ x, y });
  }

  // One screen pixel in the film's.
  pixel(number) {
    return 1 / this.panes[number].group.getAbsoluteScale().x;
  }

  // The point of a film in the middle of what is seen of it.
  focus(number) {
    const { group, picture } = this.panes[number];
    const toFilm = group.getAbsoluteTransform().copy().invert();
    const [from, to] = [toFilm.point({ x: 0, y: 0 }), toFilm.point({ x: this.stage.width(), y: this.stage.height() })];
    const [rows, columns] = picture.film.shape;
    return middle([[Math.max(from.x, 0), Math.max(from.y, 0)], [Math.min(to.x, columns), Math.min(to.y, rows)]]);
  }

  reveal(number, point) {
    const { x, y } = this.onScreen(number, point);
    const { width, height } = this.stage.size();
    if (Math.min(x, y, width - x, height - y) < MARGIN) this.pan([width / 2 - x, height / 2 - y]);
  }

  #fill(box) {
    const { width, height } = this.stage.size();
    const scale = Math.max(Math.min((width - 2 * MARGIN) / box.width, (height - 2 * MARGIN - TITLE) / box.height), 0.01);
    this.#place(scale, (width - scale * box.width) / 2 - scale * box.x, (height + TITLE - scale * box.height) / 2 - scale * box.y);
    this.#fitted = box;
  }

  #place(scale, x, y) {
    this.#fitted = null;
    this.stage.setAttrs({ scaleX: scale, scaleY: scale, x, y });
    this.editor.redraw();
  }

  #pointIn(number, event) {
    this.stage.setPointersPositions(event);
    const { x, y } = this.panes[number].group.getRelativePointerPosition();
    return [x, y];
  }

  // A gesture has `move(point, by)` in the film's pixels and `end()`. Without one, a drag pans or sets the window.
  #press(target, down) {
    const { x } = this.stage.getRelativePointerPosition();
    const owner = this.panes.findIndex(({ group }) => group.isAncestorOf(target));
    const number = owner >= 0 ? owner : Math.max(this.panes.findLastIndex(({ box }) => x > box.x - GAP / 2), 0);
    let point = this.#pointIn(number, down);
    const gesture = down.button === 0 ? this.editor.press(number, point, target) : null;
    const move = (event, by) => {
      const next = this.#pointIn(number, event);
      if (gesture) gesture.move(next, minus(next, point));
      else if (down.button === 2) dragWindow(this.panes[number].picture, by);
      else this.pan(by);
      point = next;
      this.editor.refresh();
    };
    return { move, end: gesture?.end };
  }
}
