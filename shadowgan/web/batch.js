// Many photos at once. A click makes the zip or PDF, one photo a job, from the list and settings.

const naturally = new Intl.Collator(undefined, { numeric: true }).compare;

class Batch {
  status = new Status(find(".batch-status"));
  /** Each has an `upload` and a `state`, and after its turn a `result` or a `refusal`. */
  items = [];
  #running = null;

  constructor() {
    for (const kind of ["zip", "pdf"]) control(kind).onclick = () => this.#download(kind);
    control("stop").onclick = () => this.#stop("Stopped.");
    control("clear").onclick = () => {
      this.items = [];
      this.#stop("");
    };
    this.#draw();
  }

  add(uploads) {
    const identity = ({ name, file }) => JSON.stringify([name, file.size, file.lastModified]);
    const known = new Set(this.items.map(({ upload }) => identity(upload)));
    const added = uploads.filter((upload) => !known.has(identity(upload)));
    const count = this.items.length + added.length;
    if (count > props.max_batch_files) {
      const limit = `the limit is ${props.max_batch_files} at a time`;
      return this.status.fail(`None were added: that makes ${count} files, and ${limit}.`);
    }
    this.items.push(...added.map((upload) => ({ upload, state: "" })));
    this.items.sort((a, b) => naturally(a.upload.name, b.upload.name));
    this.status.clear();
    this.status.say(`${count} in the list. Download makes the results.`);
    this.#draw();
    this.status.reveal();
  }

  #stop(note) {
    this.#running?.abort();
    this.#running = null;
    for (const item of this.items) item.state = item.refusal ? item.state : "";
    this.status.clear();
    this.status.say(note);
    this.#draw();
  }

  async #download(kind) {
    const { signal } = (this.#running = new AbortController());
    const strength = control("batch-strength").valueAsNumber;
    const settings = { strength, page: control("batch-page").checked };
    this.items = this.items.map(({ upload }) => ({ upload, state: "Waiting" }));
    this.#draw();
    control("stop").focus();
    const work = async (task) => {
      // Photos that are added in the meantime join in.
      for (let item; (item = this.items.find((each) => !each.result && !each.refusal));) {
        await this.#process(item, { settings, kind }, task);
      }
      await this.#pack(kind, task);
    };
    const options = { signal, retry: () => this.#download(kind) };
    await this.status.during(`Making the ${kind === "zip" ? "zip" : "PDF"}`, work, options);
    if (signal.aborted) return;
    const refocus = document.activeElement === control("stop");
    this.#running = null;
    this.#draw();
    if (refocus) control(kind).focus();
  }

  async #process(item, args, task) {
    const place = this.items.filter((each) => each.result || each.refusal).length + 1;
    const report = (detail) => task.report(`Photo ${place} of ${this.items.length}. ${detail}`);
    item.state = "Working";
    this.#draw();
    try {
      const answer = await item.upload.run("batch_item", args, { ...task, report });
      item.result = answer.result;
      if (args.settings.page) item.state = answer.page_found ? "Done" : "Done; no page found";
      else item.state = answer.shadow_found ? "Done" : "Done; no shadow found";
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { name } = item.upload;
      item.refusal = error.message.startsWith(name) ? error.message : `${name}: ${error.message}`;
      item.state = "Left out";
    }
    this.#draw();
  }

  async #pack(kind, task) {
    const results = this.items.map((item) => item.result).filter(Boolean);
    const left_out = this.#refusals();
    if (!results.length) throw new Refusal("None of these files could be used.");
    const args = kind === "zip" ? { results, left_out } : { results };
    saveFile(await patiently(() => runJob(`pack_${kind}`, args, task), task));
    this.status.say(`Downloaded ${results.length} of ${results.length + left_out.length} photos.`);
  }

  #refusals() {
    return this.items.map((item) => item.refusal).filter(Boolean);
  }

  #row(item) {
    const { name } = item.upload;
    const remove = () => {
      this.items = this.items.filter((each) => each !== item);
      this.status.clear();
      this.#draw();
      find(".files").focus();
    };
    const row = make("li");
    row.append(
      make("span", { textContent: name }),
      make("span", { textContent: item.state, className: "state" }),
      make("button", {
        textContent: "×",
        ariaLabel: `Remove ${name}`,
        disabled: Boolean(this.#running),
        onclick: remove,
      }),
    );
    return row;
  }

  #draw() {
    const refusals = this.#refusals().map((textContent) => make("li", { textContent }));
    find(".files").replaceChildren(...this.items.map((item) => this.#row(item)));
    find(".left-out ul").replaceChildren(...refusals);
    find(".left-out").hidden = !refusals.length;
    find(".batch-settings").disabled = Boolean(this.#running);
    control("stop").disabled = !this.#running;
    for (const name of ["zip", "pdf", "clear"]) control(name).disabled = !this.items.length;
  }
}
