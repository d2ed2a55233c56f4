// File translation. Each file has a row with its languages, its progress and its actions.

import { downloadFile, postFields, sendRequest, settings } from "./api.js";
import { $, createButton, createElement, createWarningList } from "./common.js";
import { getLanguageFields, getLanguageName, getResponsePair } from "./languages.js";

const POLL_MILLISECONDS = 500;
const ENCODING_FIELD = "the field encoding"; // As the server's messages name it.
const ENCODINGS = {
  shift_jis: "Japanese (Shift JIS)",
  "euc-jp": "Japanese (EUC-JP)",
  gb18030: "Simplified Chinese (GB18030)",
  big5: "Traditional Chinese (Big5)",
  "euc-kr": "Korean (EUC-KR)",
  "windows-1252": "Western European (Windows-1252)",
  "windows-1250": "Central European (Windows-1250)",
  "windows-1251": "Cyrillic (Windows-1251)",
  "windows-1256": "Arabic (Windows-1256)",
  "utf-16le": "Unicode (UTF-16 LE)",
  "utf-16be": "Unicode (UTF-16 BE)",
};

let lastUpload = Promise.resolve(); // Files are sent one at a time.

function formatLanguages({ source, target }) {
  if (source === "auto") return "Language to be detected";
  return `${getLanguageName(source)} → ${getLanguageName(target)}`;
}

class FileRow {
  constructor(file) {
    this.fields = { file, ...getLanguageFields() };
    this.languages = createElement("span", { className: "note" }, formatLanguages(this.fields));
    this.status = createElement("div", { className: "file-status" });
    this.warnings = createElement("div", { className: "warning" });
    const parts = [createElement("b", {}, file.name), this.languages, this.status, this.warnings];
    this.element = createElement("li", {}, ...parts);
  }

  enqueueUpload() {
    const controller = new AbortController();
    const label = createElement("span", { className: "note" }, "Waiting");
    const bar = createElement("progress", { value: 0, ariaLabel: "Progress" });
    const cancelButton = createButton("Cancel", () => {
      controller.abort();
      this.showFailure("Canceled.");
    });
    this.status.replaceChildren(label, bar, cancelButton);
    this.warnings.replaceChildren();
    const showProgress = (text, fraction) => {
      label.textContent = text;
      bar.value = fraction;
    };
    lastUpload = lastUpload
      .then(() => this.uploadFile(controller.signal, showProgress))
      .catch((error) => controller.signal.aborted || this.showFailure(error.message));
  }

  async uploadFile(signal, showProgress) {
    const { size } = this.fields.file;
    if (size > settings.uploadLimit) {
      throw new Error(`The file exceeds the limit of ${settings.uploadLimit / 1e6} MB. Split it.`);
    }
    if (!size) throw new Error("The file is empty.");
    const progressId = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const timer = setInterval(async () => {
      const progress = await sendRequest(`progress/${progressId}`).catch(() => ({}));
      const { translatedSentences: done, totalSentences: total } = progress;
      if (total) showProgress(`${done} of ${total} sentences`, done / total);
    }, POLL_MILLISECONDS);
    const onUpload = (fraction) => showProgress(fraction < 1 ? "Uploading" : "Reading", fraction % 1);
    try {
      const fields = { ...this.fields, progress_id: progressId };
      this.showResult(await postFields("translate_file", fields, { signal, onUpload }));
    } finally {
      clearInterval(timer);
    }
  }

  showResult(response) {
    // Behind a proxy, the server's absolute URL may be wrong, so use a relative one.
    const href = `download_file/${response.translatedFileUrl.split("/").pop()}`;
    const link = createElement("a", { href, download: "" }, "Download the translation");
    link.addEventListener("click", (event) => {
      event.preventDefault();
      downloadFile(href).catch((error) => this.showFailure(error.message));
    });
    this.languages.textContent = formatLanguages(getResponsePair(this.fields, response));
    this.status.replaceChildren(link);
    this.warnings.replaceChildren(...createWarningList(response.notices ?? []));
  }

  showFailure(message) {
    const needsEncoding = message.includes(ENCODING_FIELD);
    const text = message.replace(ENCODING_FIELD, "the Encoding menu").replace(/(?<=Encoding menu) \(.*\)/, "");
    this.status.replaceChildren(
      createElement("span", { className: "error" }, text),
      needsEncoding ? this.createEncodingMenu() : createButton("Retry", () => this.enqueueUpload()),
    );
  }

  createEncodingMenu() {
    const options = Object.entries(ENCODINGS).map(([value, label]) => new Option(label, value));
    const menu = createElement("select", { ariaLabel: "Encoding" }, new Option("Encoding", ""));
    menu.append(...options);
    menu.addEventListener("change", () => {
      this.fields.encoding = menu.value;
      this.enqueueUpload();
    });
    return menu;
  }
}

function addFiles(files) {
  const rows = [...files].map((file) => new FileRow(file));
  $("upload").prepend(...rows.map((row) => row.element));
  for (const row of rows) row.enqueueUpload();
  rows[0]?.element.scrollIntoView({ block: "nearest" });
}

export function setUpFiles() {
  $("file").accept = settings.supportedFilesFormat.join(",");
  $("choose").title = settings.supportedFilesFormat.join(" ");
  $("choose").addEventListener("click", () => $("file").click());
  $("file").addEventListener("change", () => {
    addFiles($("file").files);
    $("file").value = "";
  });
  for (const eventType of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(eventType, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", eventType === "dragover");
      if (eventType === "drop") addFiles(event.dataTransfer.files);
    });
  }
}
