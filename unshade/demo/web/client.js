// Calls to the server, through Gradio's queue, that outlast a network cut, a restart and expiry.
// `Tab.build` joins the scripts, and Gradio runs them with the tab's `element` and `props`.

const RETRY_MS = 1500;
const MAX_RETRIES = 40;

/** The server, or the browser, will not take this file or these settings. */
class Refusal extends Error {}
/** The server has lost a file. */
class Expired extends Error {}
/** Trying again later may work. */
class Unavailable extends Error {
  constructor(message = "The server cannot be reached.") {
    super(message);
  }
}

/** `promise`, with a broken connection as `Unavailable`. */
const overNetwork = (promise) =>
  promise.catch((error) => {
    throw error.name === "AbortError" ? error : new Unavailable();
  });

async function request(url, options) {
  const response = await overNetwork(fetch(url, options));
  if (response.ok) return response;
  if (response.status === 503) throw new Unavailable("The server is busy.");
  if (response.status > 500) throw new Unavailable();
  throw new Refusal(`The server refused the request (${response.status}).`);
}

/** The JSON messages of a stream of server-sent events. */
async function* messages(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await overNetwork(reader.read())).done;) {
    const events = (rest + chunk.value).split("\n\n");
    rest = events.pop();
    for (const event of events) yield JSON.parse(event.slice("data:".length));
  }
}

/** Run one of the tab's actions. Aborting `task.signal` takes it out of the queue. */
async function runJob(action, args, { signal, report }) {
  const session = crypto.getRandomValues(new Uint32Array(4)).join("-");
  await request("gradio_api/queue/join", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ fn_index: props.fn_index, session_hash: session, data: [action, args] }),
    signal,
  });
  const stream = await request(`gradio_api/queue/data?session_hash=${session}`, { signal });
  for await (const { msg, rank, success, output } of messages(stream)) {
    if (msg === "estimation") report(`Number ${rank + 1} in the queue.`);
    if (msg === "process_starts") report("");
    if (msg !== "process_completed") continue;
    if (success) return output.data[0];
    const Failure = output.title === "Expired" ? Expired : Refusal;
    throw new Failure(output.error ?? "The server failed on this photo. Try another file.");
  }
  throw new Unavailable();
}

/** The result of `attempt()`, which is tried again for a minute while the server is away. */
async function patiently(attempt, { signal, report }) {
  for (let retries = 0; ; retries++) {
    try {
      signal?.throwIfAborted();
      const result = await attempt();
      signal?.throwIfAborted();
      return result;
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      const kept = `${error.message} Your work is kept`;
      if (retries === MAX_RETRIES) throw new Unavailable(`${kept}; try again later.`);
      report(`${kept}; trying again.`);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

/** A visitor's file, which is sent when the server first needs it, and again if it gets lost. */
class Upload {
  #path = null;

  constructor(file, name = file.name) {
    Object.assign(this, { file, name });
  }

  async #send({ signal, report }) {
    if (this.file.size > props.max_upload_mb * 2 ** 20) {
      throw new Refusal(`${this.name}: it is over the limit of ${props.max_upload_mb} MB`);
    }
    await this.file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => {
        throw new Refusal(`${this.name}: it was moved or changed on your device; choose it again`);
      });
    report("Uploading.");
    const body = new FormData();
    body.append("files", this.file, this.file.name);
    const response = await request("gradio_api/upload", { method: "POST", body, signal });
    return (await overNetwork(response.json()))[0];
  }

  /** Run an action whose `photo` is this file. */
  run(action, args, task) {
    const attempt = async () => {
      this.#path ??= await this.#send(task);
      return runJob(action, { photo: { path: this.#path, orig_name: this.name }, ...args }, task);
    };
    const resend = (error) => {
      if (!(error instanceof Expired)) throw error;
      this.#path = null;
      return attempt();
    };
    return patiently(() => attempt().catch(resend), task);
  }
}

function saveFile({ url, name }) {
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
}
