// Photos that are chosen, dropped or pasted. The server decides what is a photo, whatever its type.

/** The files of a drop as `Upload`s, with those in its folders. */
async function droppedFiles(transfer) {
  const walk = async (entry) => {
    const call = (object, method) => new Promise((...ends) => object[method](...ends));
    if (entry.isFile) return [new Upload(await call(entry, "file"), entry.fullPath.slice(1))];
    const [reader, uploads] = [entry.createReader(), []];
    for (let some; (some = await call(reader, "readEntries")).length;) {
      for (const each of some) uploads.push(...(await walk(each)));
    }
    return uploads;
  };
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? walk(entry) : new Upload(item.getAsFile());
  });
  return (await Promise.all(found)).flat();
}

/** Call `take(uploads)` whenever the visitor gives this tab files. Folders' hidden files stay out. */
function receiveFiles(take) {
  const wrap = (files) => [...files].map((x) => new Upload(x, x.webkitRelativePath || x.name));
  const give = (uploads) => take(uploads.filter(({ name }) => !name.includes("/.")));
  for (const button of findAll("[data-picks]")) {
    const input = control(button.dataset.picks);
    input.accept = "image/*,.heic,.heif,.hif,.avif,.tif,.tiff"; // Only a hint to the file dialog.
    button.onclick = () => input.click();
    input.onchange = () => {
      give(wrap(input.files));
      input.value = "";
    };
  }
  // On the whole window, since a browser leaves the page for a file that is dropped elsewhere.
  window.addEventListener("dragover", (event) => event.preventDefault());
  window.addEventListener("drop", async (event) => {
    event.preventDefault();
    if (element.offsetParent) give(await droppedFiles(event.dataTransfer));
  });
  window.addEventListener("paste", (event) => {
    if (element.offsetParent) give(wrap(event.clipboardData.files));
  });
}
