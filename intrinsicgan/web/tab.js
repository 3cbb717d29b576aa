// The intrinsic tab: the two layers, and an edit that relights and repaints.

const DOT_RADIUS = 0.008;

class IntrinsicEditor extends Editor {
  /** The finished surfaces, each with its `clicks`, `color` and `tolerance`. */
  finished = [];
  /** The clicks on the surface whose colour and tolerance the controls hold. */
  clicks = [];

  constructor() {
    super();
    trackPointer(find(".canvas"), {
      release: (point) => this.#setClicks([...this.clicks, { tool: control("tool").value, point }]),
    });
    control("undo").onclick = () => this.#undo();
    control("another").onclick = () => {
      if (this.clicks.length) this.finished.push(this.#current());
      this.choose("tool", "points");
      this.#setClicks([]);
    };
    for (const layer of ["albedo", "shading"]) {
      control(layer).onclick = () =>
        this.download("download_layer", { layer, format: control("format").value });
    }
  }

  #current() {
    const tolerance = control("tolerance").valueAsNumber;
    return { clicks: this.clicks, color: control("color").value, tolerance };
  }

  settings() {
    const surfaces = [...this.finished, this.#current()].map(({ clicks, color, tolerance }) => {
      const pointsOf = (tool) => clicks.filter((x) => x.tool === tool).map((x) => x.point);
      return { points: pointsOf("points"), exclude: pointsOf("exclude"), color, tolerance };
    });
    return { lighting: control("lighting").valueAsNumber, surfaces };
  }

  reset() {
    this.finished = [];
    this.clicks = [];
    find(".scale").textContent = "";
  }

  show({ shading_white }) {
    this.#drawClicks();
    if (!shading_white) return;
    find(".scale").textContent =
      `In PNG files, which are sRGB, the shading is divided by ${shading_white.toFixed(3)} ` +
      "so that bright light fits. EXR holds the true values.";
  }

  /** Take back the last click, going back to the surface before when this one has none. */
  #undo() {
    if (!this.clicks.length && this.finished.length) {
      const { clicks, color, tolerance } = this.finished.pop();
      this.clicks = clicks;
      control("color").value = color;
      control("tolerance").value = tolerance;
      this.showChoices();
    }
    this.#setClicks(this.clicks.slice(0, -1));
  }

  #setClicks(clicks) {
    this.clicks = clicks;
    this.#drawClicks();
    this.refresh();
  }

  #drawClicks() {
    const { width, height } = this.size;
    const r = DOT_RADIUS * Math.max(width, height);
    const dot = ({ tool, point: [x, y] }) => ({ class: tool, cx: x * width, cy: y * height, r });
    drawShapes(
      find(".marks"),
      this.clicks.map((click) => ["circle", dot(click)]),
    );
  }
}

new IntrinsicEditor();
