// The tab's elements, and its status line.

const find = (selector) => element.querySelector(selector);
const findAll = (selector) => [...element.querySelectorAll(selector)];
const control = (name) => find(`[name=${name}]:checked`) ?? find(`[name=${name}]`);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const onPhone = matchMedia("(max-width: 760px)");

/** A line that shows the newest work under way, or else the last error, or else a note. */
class Status {
  #tasks = new Map();
  #error = null;
  #note = "";

  constructor(line) {
    this.line = line;
  }

  say(note) {
    this.#note = note;
    this.#draw();
  }

  /** Show `text` until more work starts, with a button for `retry` if there is one. */
  fail(text, retry) {
    this.#error = { text, kind: "error", retry };
    this.#draw();
  }

  clear() {
    this.#error = null;
    this.say("");
  }

  /** Scroll so that the result under this line, and on a phone its controls too, are in view. */
  reveal() {
    this.line.scrollIntoView({ block: onPhone.matches ? "start" : "nearest" });
  }

  /** Run `work({ signal, report })` under `label`, and say why if it fails. */
  async during(label, work, { signal, retry } = {}) {
    const key = Symbol();
    const report = (detail) => {
      if (!signal?.aborted) this.#tasks.set(key, `${label}… ${detail}`);
      this.#draw();
    };
    this.#error = null;
    report("");
    try {
      await work({ signal, report });
    } catch (error) {
      if (!signal?.aborted) this.fail(error.message, error instanceof Refusal ? null : retry);
    } finally {
      this.#tasks.delete(key);
      this.#draw();
    }
  }

  #draw() {
    const busy = [...this.#tasks.values()].at(-1);
    const idle = this.#error ?? { text: this.#note, kind: "note" };
    const { text, kind, retry } = busy ? { text: busy, kind: "busy" } : idle;
    this.line.dataset.kind = kind;
    this.line.replaceChildren(make("span", { textContent: text }));
    if (retry) this.line.append(make("button", { textContent: "Try again", onclick: retry }));
  }
}
