// Entry point: translates the input as the user types.

import { loadSettings, postFields, sendRequest, settings } from "./api.js";
import { $ } from "./common.js";
import { setUpFiles } from "./files.js";
import {
  getDisplayedPair,
  getLanguageFields,
  getResponsePair,
  setUpLanguages,
  showLanguages,
} from "./languages.js";
import { copyOutput, showTranslation } from "./output.js";
import { formatPairKey, saveState, state } from "./state.js";

const EMPTY_RESULT = { translatedText: "", sentences: [] };

let debounceTimer = null;
let controller = new AbortController();
let latestTranslation = Promise.resolve();
let isOutputCurrent = true;
let undoValues = null; // The part of `state` that Clear or Swap replaced.

/** Request a translation. With `reusesSentences`, only new sentences are translated. */
async function fetchTranslation(reusesSentences, signal) {
  const fields = { q: state.text, format: state.format, ...getLanguageFields() };
  const displayedPair = getDisplayedPair();
  const knownPair = displayedPair.source === "auto" ? state.lastPair : displayedPair;
  const previous = reusesSentences && knownPair && state.results[formatPairKey(knownPair)];
  const known = new Map((previous?.sentences ?? []).map((item) => [item.source, item.candidates]));
  if (known.size) {
    const entries = [...known].map(([source, [best]]) => [source, best.text]);
    fields.known = { ...knownPair, translations: Object.fromEntries(entries) };
  }
  const response = await postFields("explain", fields, { signal });
  const pair = getResponsePair(fields, response);
  if (known.size && formatPairKey(pair) === formatPairKey(knownPair)) {
    for (const item of response.sentences) {
      item.candidates = known.get(item.source) ?? item.candidates;
    }
  }
  return { ...response, pair, input: fields.q, format: fields.format };
}

async function updateTranslation(reusesSentences) {
  markOutputStale();
  const { signal } = controller;
  const startTime = performance.now();
  let result = EMPTY_RESULT;
  $("result").classList.add("loading");
  try {
    if (state.text.trim()) result = await fetchTranslation(reusesSentences, signal);
  } catch (error) {
    if (!signal.aborted) showOutcome(error.message);
    return;
  }
  if (signal.aborted) return;
  isOutputCurrent = true;
  showOutcome("");
  if (result.pair) {
    state.lastPair = result.pair;
    state.results[formatPairKey(result.pair)] = result;
    $("status").textContent = `${((performance.now() - startTime) / 1000).toFixed(2)} s`;
  }
  showLanguages(result.pair ?? null);
  showTranslation(result);
  saveState();
}

function showOutcome(errorMessage) {
  $("result").classList.remove("loading");
  $("result").classList.toggle("stale", Boolean(errorMessage));
  $("error").textContent = errorMessage;
  $("failure").hidden = !errorMessage;
}

function markOutputStale() {
  // Aborting the previous request makes the server drop its remaining sentences.
  clearTimeout(debounceTimer);
  debounceTimer = null;
  controller.abort();
  controller = new AbortController();
  isOutputCurrent = false;
  $("status").textContent = "";
}

function translateNow({ reusesSentences = true } = {}) {
  latestTranslation = updateTranslation(reusesSentences);
}

function handleInput(event) {
  state.text = $("input").value;
  const length = [...state.text].length;
  const isNearLimit = length > settings.charLimit * 0.8;
  const limit = isNearLimit ? ` of ${settings.charLimit.toLocaleString()}` : "";
  $("count").textContent = length ? `${length.toLocaleString()}${limit} characters` : "";
  $("clear").hidden = !length;
  if (event) undoValues = null;
  $("undo").hidden = !undoValues;
  if (!event) return translateNow();
  markOutputStale();
  // Do not translate while an input method is composing, since the text is not final.
  if (!event.isComposing) debounceTimer = setTimeout(translateNow, settings.frontendTimeout);
}

/** Assign `values` to `state` and show them. */
function applyValues(values) {
  Object.assign(state, values);
  $("input").value = state.text;
  $("input").focus();
  showLanguages(null);
  handleInput();
}

function applyUndoableValues(values) {
  const { text, source, preferredTarget, lastPair } = state;
  undoValues = { text, source, preferredTarget, lastPair };
  applyValues(values);
}

function undoChange() {
  const values = undoValues;
  undoValues = null;
  applyValues(values);
}

/** Wait for any pending translation. Return whether the output then matches the input. */
async function waitForOutput() {
  if (debounceTimer !== null) translateNow();
  await latestTranslation;
  return isOutputCurrent;
}

async function swapLanguages() {
  const text = (await waitForOutput()) ? $("output").textContent : state.text;
  const { source, target } = getDisplayedPair();
  applyUndoableValues({ text, source: target, preferredTarget: source });
}

async function copyTranslation() {
  const isCurrent = await waitForOutput();
  $("status").textContent = isCurrent ? await copyOutput() : "Not copied: this is out of date";
}

function changeFormat() {
  state.format = $("format").value;
  translateNow();
}

function handleKeyDown(event) {
  if (event.isComposing || !(event.ctrlKey || event.metaKey)) return;
  if (event.key === "Enter") translateNow({ reusesSentences: false });
  if (event.key === "z" && undoValues) {
    event.preventDefault();
    undoChange();
  }
}

async function initializePage() {
  // Text that was typed before this script loaded takes precedence over the saved text.
  $("input").value ||= state.text;
  $("format").value = state.format;
  const [languages] = await Promise.all([sendRequest("languages"), loadSettings()]);
  setUpFiles();
  setUpLanguages(languages, translateNow);
  const savedResult = state.lastPair && state.results[formatPairKey(state.lastPair)];
  if (savedResult?.input === $("input").value) showTranslation(savedResult);
  const listeners = [
    ["input", "input", handleInput],
    ["input", "compositionend", handleInput],
    ["input", "keydown", handleKeyDown],
    ["key", "input", handleInput],
    ["format", "change", changeFormat],
    ["clear", "click", () => applyUndoableValues({ text: "" })],
    ["undo", "click", undoChange],
    ["swap", "click", swapLanguages],
    ["copy", "click", copyTranslation],
    ["retry", "click", translateNow],
  ];
  for (const [id, eventType, listener] of listeners) $(id).addEventListener(eventType, listener);
  addEventListener("pagehide", saveState);
  handleInput();
}

initializePage().catch((error) => {
  showOutcome(error.message);
  $("retry").addEventListener("click", () => location.reload());
});
