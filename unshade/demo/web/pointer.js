// Pointing at a picture with a mouse, a finger or the keyboard.

const KEY_STEP = 0.02;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Report points of `frame` as [x, y], each from 0 to 1: `press`, any number of `drag`, `release`.
 * The arrow keys move a cursor and call `aim`; with Shift they drag, and Enter or Space presses.
 */
function trackPointer(frame, { press, drag, release, aim }) {
  let point = [0.5, 0.5];
  let pressed = false;
  const moveTo = (x, y) => {
    point = [x, y].map((value) => Math.min(1, Math.max(0, value)));
    frame.style.setProperty("--x", point[0]);
    frame.style.setProperty("--y", point[1]);
  };
  const follow = ({ clientX, clientY }) => {
    const box = frame.getBoundingClientRect();
    moveTo((clientX - box.left) / box.width, (clientY - box.top) / box.height);
  };
  const begin = () => {
    if (!pressed) press?.(point);
    pressed = true;
  };
  const end = () => {
    if (pressed) release?.(point);
    pressed = false;
  };

  frame.onpointerdown = (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    frame.setPointerCapture(event.pointerId);
    follow(event);
    begin();
  };
  frame.onpointermove = (event) => {
    if (!event.isPrimary) return;
    follow(event);
    if (pressed) drag?.(point);
  };
  frame.onpointerup = frame.onblur = end;
  frame.onpointercancel = () => (pressed = false); // The finger is scrolling the page.
  frame.onkeyup = (event) => event.shiftKey || end();
  frame.onkeydown = (event) => {
    const step = ARROWS[event.key];
    if (!step && event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    if (!step || event.shiftKey) begin();
    if (!step) return;
    moveTo(point[0] + KEY_STEP * step[0], point[1] + KEY_STEP * step[1]);
    (pressed ? drag : aim)?.(point);
  };
}

/** Fill `svg` with new elements, each given as [tag, attributes]. */
function drawShapes(svg, shapes) {
  const made = shapes.map(([tag, attributes]) => {
    const shape = document.createElementNS(svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
    return shape;
  });
  svg.replaceChildren(...made);
}
