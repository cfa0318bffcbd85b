// A Konva stage that shows films with their marks, and follows the pointer.

import { Drawing } from "./drawing.js";
import { minus } from "./marks.js";

// Konva would draw a frame later, in which the film is not yet seen and a press finds none of the new shapes.
Konva.autoDrawEnabled = false;

export class Viewport {
  panes = [];
  #painted;

  // `on` has `resize()`, `zoom(factor, at)` and `press(target, event)`, which returns what a drag then does.
  constructor(container, on) {
    this.stage = new Konva.Stage({ container, width: container.clientWidth, height: container.clientHeight });
    const pictures = new Konva.Layer({ listening: false });
    this.stage.add(pictures, new Konva.Layer());
    pictures.on("beforeDraw", () => (pictures.getNativeCanvasElement().getContext("2d").imageSmoothingQuality = "high"));
    this.observer = new ResizeObserver(() => {
      this.stage.size({ width: container.clientWidth, height: container.clientHeight });
      on.resize();
    });
    this.observer.observe(container);
    container.addEventListener("contextmenu", (event) => event.preventDefault());
    this.stage.on("wheel", ({ evt }) => {
      evt.preventDefault();
      on.zoom(1.2 ** -Math.min(Math.max(evt.deltaY / 60, -1), 1), this.stage.getPointerPosition());
    });
    this.stage.on("pointermove", ({ target }) => (container.style.cursor = target.getAttr("grab") ? "move" : ""));
    this.stage.on("pointerdown", ({ target, evt }) => this.panes.length && follow(evt, on.press(target, evt)));
  }

  // `place` has the film's position and scale on the stage.
  add(picture, id, place) {
    const [rows, columns] = picture.film.shape;
    // Points count from the centre of the first pixel.
    const image = new Konva.Image({ ...place, offset: { x: 0.5, y: 0.5 }, width: columns, height: rows, name: "film" });
    const pane = { picture, image, group: new Konva.Group({ ...place, id }) };
    this.stage.getLayers().forEach((layer, n) => layer.add(n ? pane.group : image));
    this.panes.push(pane);
    return pane;
  }

  // `draw(drawing, number)` adds a film's marks.
  paint(draw) {
    this.panes.forEach(({ picture, image, group }, number) => {
      group.destroyChildren();
      if (!image.visible()) return;
      const canvas = picture.canvas(group.getAbsoluteScale().x * devicePixelRatio > 1);
      image.image(canvas);
      draw(new Drawing(group, picture.film), number);
    });
    const [pictures, marks] = this.stage.getLayers();
    const looks = this.panes.map(({ picture, image }) => [image.visible(), image.image()?.width, picture.centre, picture.width]);
    const scene = JSON.stringify([this.stage.getTransform(), this.stage.size(), looks]);
    if (scene !== this.#painted) pictures.draw();
    this.#painted = scene;
    marks.draw();
  }

  destroy() {
    this.observer.disconnect();
    this.stage.destroy();
  }
}

export const dragWindow = (picture, [x, y]) => picture.setWindow(picture.centre + y / 600, picture.width * 2 ** (x / 200));

// `move` gets the event, and how far the pointer has gone on the screen.
function follow(down, { move, end }) {
  let last = [down.clientX, down.clientY];
  const dragging = new AbortController();
  const drag = (event) => {
    const at = [event.clientX, event.clientY];
    move(event, minus(at, last));
    last = at;
  };
  const release = () => {
    dragging.abort();
    end?.();
  };
  for (const [name, listener] of Object.entries({ pointermove: drag, pointerup: release, pointercancel: release })) {
    addEventListener(name, listener, { signal: dragging.signal });
  }
}
