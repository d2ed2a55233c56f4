// What survives a reload. Session storage belongs to one tab, and is deleted with it.

const STORAGE_KEY = "antiphon";

export const state = {
  text: "",
  format: "text",
  source: "auto",
  preferredTarget: "", // Empty until the user chooses a target.
  choices: {}, // The candidate text that the user chose, by sentence occurrence.
  results: {}, // The latest response for each language pair, whose sentences are reused.
  lastPair: null,
};

try {
  Object.assign(state, JSON.parse(sessionStorage.getItem(STORAGE_KEY)));
} catch {
  // Storage is disabled, so the page starts empty.
}

export const formatPairKey = ({ source, target }) => `${source} ${target}`;

export function saveState() {
  for (const value of [state, { ...state, results: {} }]) {
    try {
      return sessionStorage.setItem(STORAGE_KEY, JSON.stringify(value));
    } catch {
      // Over the storage quota, omit the results, which the server can compute again.
    }
  }
}
