// Requests to the server. Errors have a message in terms of the page's controls.

import { $ } from "./common.js";

const NO_RESPONSE_MESSAGE = "The server is not responding. Check that it is still running.";

/** The server's limits. They are reloaded after an error, since the server may have restarted. */
export const settings = {};

export async function loadSettings() {
  Object.assign(settings, await sendRequest("frontend/settings"));
  $("key-field").hidden = !settings.keyRequired;
}

/** POST `fields` to `route`. `options` can have an abort `signal` and `onUpload(fraction)`. */
export async function postFields(route, fields, options) {
  const allFields = { ...fields, api_key: $("key").value.trim() };
  let body = new Blob([JSON.stringify(allFields)], { type: "application/json" });
  if (fields.file) {
    body = new FormData();
    for (const [name, value] of Object.entries(allFields)) body.append(name, value);
  }
  try {
    return await sendRequest(route, body, options);
  } catch (error) {
    if (error.status) await loadSettings().catch(() => {});
    if (settings.keyRequired && error.status && (!allFields.api_key || error.status === 403)) {
      const reason = allFields.api_key ? "The API key is wrong." : "This server needs an API key.";
      throw new Error(`${reason} Enter it at the top of the page.`);
    }
    throw error;
  }
}

/** Return the JSON response of `route`. This uses XMLHttpRequest for its upload progress. */
export function sendRequest(route, body, { signal, onUpload } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.open(body ? "POST" : "GET", route);
    if (onUpload) request.upload.onprogress = ({ loaded, total }) => onUpload(loaded / total);
    request.onloadend = () => {
      const { status, response } = request;
      if (status === 200 && response) return resolve(response);
      const fallback = status ? `The server responded with status ${status}.` : NO_RESPONSE_MESSAGE;
      const message = [response?.error ?? fallback, response?.detail].filter(Boolean).join(". ");
      reject(Object.assign(new Error(message), { status }));
    };
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

/** Fetch the translated file at `url`, and save it under the name that the server gives. */
export async function downloadFile(url) {
  const fail = () => Promise.reject(new Error(NO_RESPONSE_MESSAGE));
  const response = await fetch(url).catch(fail);
  if (!response.ok) throw new Error("The server no longer has this translation.");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob().catch(fail));
  link.download = decodeURIComponent(response.headers.get("content-disposition").split("''")[1]);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
