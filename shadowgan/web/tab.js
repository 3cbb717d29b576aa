// The shadow tab: a before-and-after view, and two brushes.

const MIN_STEP = 0.005;
const NO_SHADOW = "No shadow was found. If there is one, paint over it with “Remove here too”.";
const NO_PAGE = "No page was found, so shadows are removed as usual.";

class ShadowEditor extends Editor {
  batch = new Batch();
  strokes = [];
  frame = find(".frame");

  constructor() {
    super();
    const painting = () => control("tool").value !== "compare";
    const compare = ([x]) => painting() || this.frame.style.setProperty("--split", x);
    trackPointer(this.frame, {
      aim: compare,
      press: (point) => (painting() ? this.#startStroke(point) : compare(point)),
      drag: (point) => (painting() ? this.#extendStroke(point) : compare(point)),
      release: () => painting() && this.refresh(),
    });
    control("undo").onclick = () => this.#setStrokes(this.strokes.slice(0, -1));
    control("erase").onclick = () => this.#setStrokes([]);
    control("brush").oninput = () => this.#drawStrokes();
  }

  take(uploads) {
    if (uploads.length === 1 && control("mode").value === "one") return this.open(uploads[0]);
    this.choose("mode", "many");
    this.batch.add(uploads);
  }

  settings() {
    const strength = control("strength").valueAsNumber;
    return { strength, page: control("page").checked, strokes: structuredClone(this.strokes) };
  }

  reset() {
    this.strokes = [];
    this.frame.style.removeProperty("--split");
  }

  show({ shadow_found, page_found }, { page }) {
    const notes = [page && !page_found && NO_PAGE, !page_found && !shadow_found && NO_SHADOW];
    this.status.say(notes.filter(Boolean).join(" "));
    this.#drawStrokes();
  }

  #startStroke(point) {
    const width = control("brush").valueAsNumber;
    this.strokes.push({ tool: control("tool").value, width, points: [point] });
    this.#drawStrokes();
  }

  #extendStroke([x, y]) {
    const { points } = this.strokes.at(-1);
    const [lastX, lastY] = points.at(-1);
    if (Math.hypot(x - lastX, y - lastY) >= MIN_STEP) points.push([x, y]);
    this.#drawStrokes();
  }

  #setStrokes(strokes) {
    this.strokes = strokes;
    this.#drawStrokes();
    this.refresh();
  }

  #drawStrokes() {
    const { width, height } = this.size;
    const longest = Math.max(width, height);
    const line = (stroke) => ({
      class: stroke.tool,
      "stroke-width": stroke.width * longest,
      points: [stroke.points[0], ...stroke.points]
        .map(([x, y]) => [x * width, y * height])
        .join(" "),
    });
    drawShapes(
      find(".marks"),
      this.strokes.map((stroke) => ["polyline", line(stroke)]),
    );
    this.frame.style.setProperty(
      "--cursor",
      `${(100 * control("brush").value * longest) / width}%`,
    );
  }
}

new ShadowEditor();
