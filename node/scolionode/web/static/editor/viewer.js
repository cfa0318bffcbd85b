// The films side by side on one Konva stage, with zoom, pan and window.

import { minus } from "./marks.js";
import { Picture } from "./picture.js";

const HEIGHT = 1000; // Of every film, in the stage's units.
const GAP = 30;
const MARGIN = 12; // Screen pixels, as is the room for a film's title.
const TITLE = 34;

export class Viewer {
  #scheduled = false;
  #fitted = null;

  // `editor` has `draw(number, group, pixel)`, `press(number, point, target)` and `refresh()`.
  constructor(container, films, editor) {
    this.editor = editor;
    this.stage = new Konva.Stage({ container, width: container.clientWidth, height: container.clientHeight });
    const [pictures, marks] = [new Konva.Layer({ listening: false }), new Konva.Layer()];
    this.stage.add(pictures, marks);
    pictures.on("beforeDraw", () => (pictures.getNativeCanvasElement().getContext("2d").imageSmoothingQuality = "high"));
    let x = 0;
    this.panes = films.map((film, number) => {
      const [rows, columns] = film.shape;
      const place = { x, scaleX: HEIGHT / rows, scaleY: HEIGHT / rows };
      const pane = {
        box: { x, y: 0, width: (columns * HEIGHT) / rows, height: HEIGHT },
        picture: new Picture(film, () => editor.refresh()),
        // Points count from the centre of the first pixel.
        image: new Konva.Image({ ...place, offset: { x: 0.5, y: 0.5 }, width: columns, height: rows, name: "film" }),
        group: new Konva.Group({ ...place, id: `film-${number}` }),
      };
      pictures.add(pane.image);
      marks.add(pane.group);
      x += pane.box.width + GAP;
      return pane;
    });
    this.all = { x: 0, y: 0, width: Math.max(x - GAP, 1), height: HEIGHT };
    this.#listen(container);
    this.fit();
  }

  get loaded() {
    return this.panes.every((pane) => pane.picture.raster);
  }

  redraw() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      this.panes.forEach(({ picture, image, group }, number) => {
        const scale = group.getAbsoluteScale().x;
        const canvas = picture.canvas(scale * devicePixelRatio > 1);
        const look = `${canvas?.width} ${picture.centre} ${picture.width}`;
        if (image.getAttr("look") !== look) image.setAttrs({ image: canvas, look });
        group.destroyChildren();
        this.editor.draw(number, group, 1 / scale);
      });
      // Konva would wait a frame, in which a press finds none of the new shapes.
      this.stage.getLayers().at(-1).drawHit();
    });
  }

  // One film, or all.
  fit(number) {
    const box = this.panes[number]?.box ?? this.all;
    const { width, height } = this.stage.size();
    const scale = Math.min((width - 2 * MARGIN) / box.width, (height - 2 * MARGIN - TITLE) / box.height);
    this.#place(scale, (width - scale * box.width) / 2 - scale * box.x, (height + TITLE - scale * box.height) / 2);
    this.#fitted = { number };
  }

  zoom(factor, at = { x: this.stage.width() / 2, y: this.stage.height() / 2 }) {
    const old = this.stage.scaleX();
    const ratio = Math.min(Math.max(old * factor, 0.1), 60) / old;
    this.#place(old * ratio, at.x - (at.x - this.stage.x()) * ratio, at.y - (at.y - this.stage.y()) * ratio);
  }

  onScreen(number, [x, y]) {
    return this.panes[number].group.getAbsoluteTransform().point({ x, y });
  }

  reveal(number, point) {
    const { x, y } = this.onScreen(number, point);
    const { width, height } = this.stage.size();
    if (Math.min(x, y, width - x, height - y) < 4 * MARGIN) this.#pan([width / 2 - x, height / 2 - y]);
  }

  #pan([x, y]) {
    this.#place(this.stage.scaleX(), this.stage.x() + x, this.stage.y() + y);
  }

  #place(scale, x, y) {
    this.#fitted = null;
    this.stage.setAttrs({ scaleX: scale, scaleY: scale, x, y });
    this.redraw();
  }

  #pointIn(number, event) {
    this.stage.setPointersPositions(event);
    const { x, y } = this.panes[number].group.getRelativePointerPosition();
    return [x, y];
  }

  #listen(container) {
    const { stage } = this;
    new ResizeObserver(() => {
      stage.size({ width: container.clientWidth, height: container.clientHeight });
      if (this.#fitted) this.fit(this.#fitted.number);
    }).observe(container);
    container.addEventListener("contextmenu", (event) => event.preventDefault());
    stage.on("wheel", ({ evt }) => {
      evt.preventDefault();
      this.zoom(1.2 ** -Math.min(Math.max(evt.deltaY / 60, -1), 1), stage.getPointerPosition());
    });
    stage.on("pointermove", ({ target }) => (container.style.cursor = target.getAttr("grab") ? "move" : ""));
    stage.on("pointerdown", ({ target, evt }) => this.panes.length && this.#press(target, evt));
  }

  // A gesture has `move(point, by)` in the film's pixels and `end()`. Without one, a drag pans or sets the window.
  #press(target, down) {
    const { x } = this.stage.getRelativePointerPosition();
    const owner = this.panes.findIndex(({ group }) => group.isAncestorOf(target));
    const number = owner >= 0 ? owner : Math.max(this.panes.findLastIndex(({ box }) => x > box.x - GAP / 2), 0);
    const { picture } = this.panes[number];
    let [point, screen] = [this.#pointIn(number, down), [down.clientX, down.clientY]];
    const gesture = down.button === 0 ? this.editor.press(number, point, target) : null;
    const dragging = new AbortController();
    const drag = (event) => {
      const [next, by] = [this.#pointIn(number, event), minus([event.clientX, event.clientY], screen)];
      if (gesture) gesture.move(next, minus(next, point));
      else if (down.button === 2) picture.setWindow(picture.centre + by[1] / 600, picture.width * 2 ** (by[0] / 200));
      else this.#pan(by);
      [point, screen] = [next, [event.clientX, event.clientY]];
      this.editor.refresh();
    };
    const release = () => {
      dragging.abort();
      gesture?.end();
    };
    for (const [name, listener] of Object.entries({ pointermove: drag, pointerup: release, pointercancel: release })) {
      addEventListener(name, listener, { signal: dragging.signal });
    }
  }
}
