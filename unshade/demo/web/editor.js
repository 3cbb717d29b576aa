// What both tabs do: take a photo, keep its preview up to date, and download what is on screen.

/**
 * One photo and its preview. A subclass gives `settings()`, which is a snapshot, `reset()` and
 * `show(answer, settings)`, and calls `refresh()` when a setting changes.
 */
class Editor {
  status = new Status(find(".status"));
  /** The preview's size in pixels. */
  size = { width: 1, height: 1 };
  #visit = null;

  constructor() {
    receiveFiles((uploads) => uploads.length && this.take(uploads));
    for (const [name, url] of Object.entries(props.examples)) {
      const button = make("button", { onclick: () => this.#openExample(name, url) });
      button.append(make("img", { src: url, alt: `Try the example ${name}` }));
      find(".examples").append(button);
    }
    element.addEventListener("input", () => this.showChoices());
    for (const mode of findAll("[name=mode]")) {
      mode.onchange = () => this.#visit?.shown && this.status.reveal();
    }
    element.addEventListener("submit", (event) => event.preventDefault());
    find("form.settings").addEventListener("input", () => this.refresh());
    control("download").onclick = () => this.download("download", { settings: this.settings() });
    this.showChoices();
  }

  /** Mirror the controls: sliders in their labels, and the mode and tool for the style sheet. */
  showChoices() {
    for (const slider of findAll("input[type=range]")) {
      slider.previousElementSibling.textContent = `${Math.round(100 * slider.value)}%`;
    }
    const mode = control("mode").value;
    for (const part of findAll("[data-mode]")) part.hidden = part.dataset.mode !== mode;
    element.dataset.tool = control("tool").value;
  }

  choose(name, value) {
    find(`[name=${name}][value=${value}]`).checked = true;
    this.showChoices();
  }

  take(uploads) {
    this.open(uploads[0]);
  }

  /** Clear the screen for a new photo. Whatever is under way for the last one is dropped. */
  #begin() {
    this.#visit?.stop.abort();
    if (this.#visit?.upload) find("form.settings").reset(); // Those set before any photo stay.
    this.#visit = { stop: new AbortController(), downloads: new Set() };
    this.reset();
    this.showChoices();
    this.#setReady(false);
    this.status.clear();
    return this.#visit;
  }

  #setReady(ready) {
    element.classList.toggle("ready", ready);
    for (const button of findAll(".needs-photo")) button.disabled = !ready;
  }

  #openExample(name, url) {
    const { signal } = this.#begin().stop;
    const fetchFile = async () => overNetwork((await request(url, { signal })).blob());
    const work = async (task) => {
      const content = await patiently(fetchFile, task);
      this.open(new Upload(new File([content], name)));
    };
    this.status.during(`Opening ${name}`, work, { signal });
  }

  open(upload) {
    this.#begin().upload = upload;
    find(".name").textContent = upload.name;
    this.refresh();
  }

  /** Ask for a preview. One request is out at a time, so answers arrive in order. */
  async refresh() {
    const visit = this.#visit;
    if (!visit?.upload) return;
    visit.stale = true;
    if (visit.busy) return;
    const work = async (task) => {
      const first = !visit.shown;
      const opened = first && (await visit.upload.run("open", {}, task));
      visit.stale = false;
      const args = { settings: this.settings(), overlay: control("overlay").checked };
      const answer = { ...opened, ...(await visit.upload.run("preview", args, task)) };
      this.#showPictures(answer);
      this.show(answer, args.settings);
      this.#setReady(true);
      visit.shown = true;
      if (first) this.status.reveal();
    };
    const options = { signal: visit.stop.signal, retry: () => this.refresh() };
    visit.busy = true;
    while (visit.stale && !options.signal.aborted) {
      visit.stale = false;
      const label = visit.shown ? "Updating" : `Opening ${visit.upload.name}`;
      await this.status.during(label, work, options);
    }
    visit.busy = false;
  }

  #showPictures(answer) {
    for (const image of findAll("img[data-shows]")) {
      const url = answer[image.dataset.shows];
      if (url) image.src = url;
      if (url !== undefined) image.hidden = !url;
    }
    this.size = { width: answer.width, height: answer.height };
    element.style.setProperty("--ratio", answer.width / answer.height);
    find(".marks").setAttribute("viewBox", `0 0 ${answer.width} ${answer.height}`);
  }

  /** Download what `args` and the photo describe now, whatever changes in the meantime. */
  async download(action, args) {
    const { upload, downloads } = this.#visit;
    const key = JSON.stringify([action, args]);
    if (downloads.has(key)) return; // A double click.
    downloads.add(key);
    const work = async (task) => saveFile(await upload.run(action, args, task));
    await this.status.during(`Preparing ${upload.name} at full size`, work);
    downloads.delete(key);
  }
}
