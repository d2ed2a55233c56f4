// The output pane. Sentences with warnings are marked, and clicking a sentence shows its candidates.

import { showCandidates } from "./candidates.js";
import { $, createButton, createElement, createWarningList } from "./common.js";
import { formatPairKey, state } from "./state.js";

const NUMBERED_TAG = /<\/?g\d+>|<x\d+\/>/g;
const MAX_QUOTED_CHARACTERS = 40;

let result = { sentences: [] };
let occurrences = []; // In the order of the output. One without a position has no `span`.
let currentIndex = 0;

/** Remove the numbered tags that represent markup. An image or code becomes a symbol. */
const removeTags = (text) =>
  text.replace(NUMBERED_TAG, (tag) => {
    if (result.input.includes(tag)) return tag; // The user's own text.
    return tag.startsWith("<x") ? "▫" : "";
  });

function getSelectedRank({ candidates, choiceKey }) {
  return Math.max(0, candidates.findIndex(({ text }) => text === state.choices[choiceKey]));
}

const getWarnings = (occurrence) =>
  occurrence.candidates[getSelectedRank(occurrence)].warnings ?? [];

function updateSpan(occurrence) {
  const { span, candidates, originalText } = occurrence;
  const rank = getSelectedRank(occurrence);
  const messages = getWarnings(occurrence).map(({ message }) => message);
  span.textContent = rank ? candidates[rank].text : originalText;
  span.classList.toggle("flagged", messages.length > 0);
  span.title = messages.length ? `Check this sentence: ${messages.join("; ")}.` : "";
}

function showWarnings() {
  const items = occurrences.flatMap((occurrence, index) => {
    const messages = getWarnings(occurrence).map(({ message }) => message);
    if (!messages.length) return [];
    const characters = [...removeTags(occurrence.source)];
    if (characters.length > MAX_QUOTED_CHARACTERS) {
      characters.splice(MAX_QUOTED_CHARACTERS, Infinity, "…");
    }
    const label = `Check “${characters.join("")}”: ${messages.join("; ")}.`;
    return createButton(label, () => openAlternatives(index));
  });
  $("warnings").replaceChildren(...createWarningList([...(result.documentWarnings ?? []), ...items]));
}

function selectSentence(index) {
  occurrences[currentIndex]?.span?.classList.remove("current");
  currentIndex = (index + occurrences.length) % occurrences.length;
  const occurrence = occurrences[currentIndex];
  const { source, candidates, span, choiceKey } = occurrence;
  span?.classList.add("current");
  $("position").textContent = `${currentIndex + 1} of ${occurrences.length}`;

  function useCandidate(rank) {
    state.choices[choiceKey] = candidates[rank].text;
    updateSpan(occurrence);
    showWarnings();
    selectSentence(currentIndex);
  }
  // A candidate cannot replace a sentence in markup, whose tags and escapes are spelled otherwise.
  const isReplaceable = span && result.format === "text" && removeTags(source) === source;
  const displayed = candidates.map((item) => ({ ...item, text: removeTags(item.text) }));
  showCandidates(removeTags(source), displayed, {
    weights: result.weights,
    language: result.pair.target,
    selectedRank: getSelectedRank(occurrence),
    onSelect: isReplaceable && useCandidate,
  });
}

function openAlternatives(index) {
  selectSentence(index);
  $("alternatives").open = true;
  revealAlternatives();
}

/** Scroll to the open panel if it starts in the bottom third of the screen or below it. */
function revealAlternatives() {
  const { top } = $("alternatives").getBoundingClientRect();
  if ($("alternatives").open && top > (innerHeight * 2) / 3) $("alternatives").scrollIntoView();
}

function listOccurrences() {
  const items = result.sentences.flatMap(({ source, candidates, positions }) =>
    (positions.length ? positions : [[Infinity]]).map(([start, end], occurrenceIndex) => {
      const choiceKey = [formatPairKey(result.pair), result.format, occurrenceIndex, source].join();
      return { source, candidates, start, end, choiceKey };
    }),
  );
  return items.sort((first, second) => first.start - second.start || 0);
}

export function showTranslation(newResult) {
  result = newResult;
  occurrences = listOccurrences();
  const characters = [...result.translatedText]; // Positions count code points.
  const fragment = new DocumentFragment();
  let offset = 0;
  occurrences.forEach((occurrence, index) => {
    if (occurrence.start === Infinity) return;
    occurrence.originalText = characters.slice(occurrence.start, occurrence.end).join("");
    occurrence.span = createElement("span", {});
    occurrence.span.addEventListener("click", () => {
      if (getSelection().isCollapsed) openAlternatives(index);
    });
    updateSpan(occurrence);
    fragment.append(characters.slice(offset, occurrence.start).join(""), occurrence.span);
    offset = occurrence.end;
  });
  fragment.append(characters.slice(offset).join(""));
  $("output").replaceChildren(fragment);
  $("output").lang = result.pair?.target ?? "";
  showWarnings();
  $("copy").hidden = !characters.length;
  $("alternatives").hidden = !occurrences.length;
  $("pagination").hidden = occurrences.length < 2;
  if (occurrences.length) selectSentence(Math.min(currentIndex, occurrences.length - 1));
  else currentIndex = 0;
}

/** Copy the output to the clipboard, and return the status to display. */
export async function copyOutput() {
  // The Clipboard API is available only on loopback and over HTTPS.
  try {
    await navigator.clipboard.writeText($("output").textContent);
    return "Copied";
  } catch {
    getSelection().selectAllChildren($("output"));
    return document.execCommand("copy") ? "Copied" : "Selected, ready to copy";
  }
}

$("previous").addEventListener("click", () => selectSentence(currentIndex - 1));
$("next").addEventListener("click", () => selectSentence(currentIndex + 1));
$("alternatives").addEventListener("toggle", revealAlternatives);
