// A film's 16-bit pixels, and the canvas that shows them through a window.

const WHITE = 65535;

class Raster {
  static async fetch(url, headers) {
    const response = await fetch(url, { headers: { "Content-Type": "application/json", ...headers } });
    if (!response.ok) throw new Error((await response.json()).error);
    return new Raster(new Uint16Array(await response.arrayBuffer()), Number(response.headers.get("X-Columns")));
  }

  constructor(values, width) {
    this.values = values;
    this.canvas = Object.assign(document.createElement("canvas"), { width, height: values.length / width });
  }

  paint(centre, width) {
    if (this.painted === `${centre} ${width}`) return this.canvas;
    this.painted = `${centre} ${width}`;
    const greys = new Uint32Array(WHITE + 1).map((_, value) => {
      const share = Math.min(Math.max((value / WHITE - centre) / width + 0.5, 0), 1);
      return 0xff000000 | (0x010101 * Math.round(255 * share));
    });
    const { values, canvas } = this;
    const image = new ImageData(canvas.width, canvas.height);
    const colours = new Uint32Array(image.data.buffer);
    for (let n = 0; n < values.length; n++) colours[n] = greys[values[n]];
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
  }
}

export class Picture {
  centre = 0.5;
  width = 1;
  message = "Loading…";
  onChange = () => {};

  constructor(film) {
    this.film = film;
    if (!film.kept) this.message = "Fetching the film from the PACS…";
  }

  // It is painted at once, so that a film that was fetched ahead has only to be shown.
  load(headers) {
    this.wanted ||= !headers;
    this.loading ??= Raster.fetch(this.film.pixels, headers)
      .then((raster) => Object.assign(this, { raster, message: "" }).canvas(false))
      // What could not be fetched ahead is asked for again when it is wanted.
      .catch((error) => (headers && !this.wanted ? (this.loading = null) : (this.message = error.message)))
      .finally(() => this.onChange());
    return this.loading;
  }

  get brightness() {
    return 1 - this.centre;
  }

  get contrast() {
    return -Math.log2(this.width);
  }

  adjust({ brightness = this.brightness, contrast = this.contrast }) {
    this.setWindow(1 - brightness, 2 ** -contrast);
  }

  setWindow(centre, width) {
    this.centre = Math.min(Math.max(centre, 0), 1);
    this.width = Math.min(Math.max(width, 0.02), 2);
  }

  // A large film first comes reduced. All its pixels follow once the zoom could show them.
  canvas(magnified) {
    if (magnified && this.raster && this.film.fullPixels) {
      this.fetchingFull ??= Raster.fetch(this.film.fullPixels)
        .then((raster) => (this.full = raster))
        .catch((error) => (this.message = `Shown at reduced size. ${error.message}`))
        .finally(() => this.onChange());
    }
    return ((magnified && this.full) || this.raster)?.paint(this.centre, this.width);
  }
}
