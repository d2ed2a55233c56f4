// The source and target language menus, restricted to the pairs that the server supports.

import { $ } from "./common.js";
import { state } from "./state.js";

let languages = [];
let detectedPair = null;

export const getLanguageName = (code) =>
  languages.find((language) => language.code === code)?.name ?? code;

/** Return the language fields of a request. With detection, the server chooses the target. */
export function getLanguageFields() {
  if (state.source !== "auto") return getDisplayedPair();
  return { source: "auto", target: "auto", preferred_target: state.preferredTarget };
}

export function getDisplayedPair() {
  const source = state.source === "auto" ? (detectedPair?.source ?? "auto") : state.source;
  return { source, target: $("target").value };
}

/** Return the pair that the server used for a request with `fields`. */
export const getResponsePair = (fields, response) => ({
  source: response.detectedLanguage?.language ?? fields.source,
  target: response.targetLanguage ?? fields.target,
});

function getTargets(source) {
  const sources = languages.filter(({ code }) => source === "auto" || code === source);
  return [...new Set(sources.flatMap((language) => language.targets))];
}

/** Update the menus from `state` and from `pair`, the result of detection, if there is one. */
export function showLanguages(pair = detectedPair) {
  if (!getTargets(state.source).length) state.source = "auto";
  detectedPair = state.source === "auto" ? pair : null;
  const { source } = getDisplayedPair();
  const targets = getTargets(source);
  // Replacing the options would close a menu that the user has open.
  if (String(targets) !== String([...$("target").options].map(({ value }) => value))) {
    $("target").replaceChildren(...targets.map((code) => new Option(getLanguageName(code), code)));
  }
  $("target").value = targets.includes(state.preferredTarget) ? state.preferredTarget : targets[0];
  $("source").value = state.source;
  $("source").options[0].text = detectedPair
    ? `${getLanguageName(source)} (detected)`
    : "Detect language";
  $("swap").hidden = !getTargets($("target").value).includes(source);
  $("input").lang = source === "auto" ? "" : source;
}

export function setUpLanguages(servedLanguages, onChange) {
  languages = servedLanguages;
  const sources = languages.filter((language) => language.targets.length);
  const options = sources.map((language) => new Option(language.name, language.code));
  $("source").replaceChildren(new Option("", "auto"), ...options);
  showLanguages(state.text ? state.lastPair : null);
  for (const [id, property] of [["source", "source"], ["target", "preferredTarget"]]) {
    $(id).addEventListener("change", () => {
      state[property] = $(id).value;
      showLanguages();
      onChange();
    });
  }
}
