// The n-best list of one sentence, with each feature's contribution to the scores.

import { $, createElement } from "./common.js";
import { describeFeature } from "./features.js";

const formatNumber = (value) =>
  value.toLocaleString("en", { maximumSignificantDigits: 3 }).replace("-", "−");
const formatSigned = (value) => (value > 0 ? "+" : "") + formatNumber(Number(value.toFixed(3)));
const formatList = (names) => new Intl.ListFormat("en").format(names);

/** Return each feature's weighted difference between `candidate` and `best`. */
function computeGains(candidate, best, weights) {
  return Object.entries(weights).map(([name, weight]) => ({
    name,
    gain: weight * ((candidate.features[name] ?? 0) - (best.features[name] ?? 0)),
  }));
}

function explainRanking([best, second], weights) {
  if (!second) return "There was only one candidate.";
  const lead = `The first leads the second by ${formatNumber(best.score - second.score)}`;
  if (!weights) return `${lead}. This model has no reranker, so the search score decides.`;
  const sorted = computeGains(second, best, weights).sort((a, b) => a.gain - b.gain);
  const forBest = sorted.filter(({ gain }) => gain < 0).slice(0, 2);
  const forSecond = sorted.filter(({ gain }) => gain > 0).slice(-2).reverse();
  const listNames = (features) =>
    formatList(features.map(({ name }) => `“${describeFeature(name).label}”`));
  const cause = forBest.length ? `, mainly due to ${listNames(forBest)}` : "";
  const exception = forSecond.length ? `, though ${listNames(forSecond)} favored the second` : "";
  const legend = "Each bar is a feature's weighted difference from the first.";
  return `${lead}${cause}${exception}. ${legend}`;
}

/** Convert `text` to nodes, highlighting the words that `bestText` does not contain. */
function highlightDifferences(text, bestText) {
  if (!Intl.Segmenter) return [text];
  const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
  const unmatched = [...segmenter.segment(bestText)].map(({ segment }) => segment);
  return [...segmenter.segment(text)].map(({ segment }) => {
    const index = unmatched.indexOf(segment);
    if (index >= 0) unmatched.splice(index, 1);
    return index >= 0 || !segment.trim() ? segment : createElement("mark", {}, segment);
  });
}

function createFeatureCell(name, value, gain, maxGain) {
  const valueCell = createElement("dd", {}, formatNumber(value));
  if (Math.abs(gain) >= 0.0005) {
    const sign = gain > 0 ? "positive" : "negative";
    const bar = createElement("i", { className: sign });
    bar.style.width = `${(50 * Math.abs(gain)) / maxGain}%`;
    valueCell.append(createElement("small", { className: sign }, ` ${formatSigned(gain)}`), bar);
  }
  const { label, description } = describeFeature(name);
  return createElement("div", { title: description }, createElement("dt", {}, label), valueCell);
}

function createReviewNote({ confidence, warnings = [] }) {
  const parts = warnings.map(({ message }) => createElement("mark", {}, `Check: ${message}.`));
  if (confidence !== undefined) parts.unshift(`Confidence ${Math.round(100 * confidence)}%`);
  return createElement("p", { className: "review note" }, ...parts);
}

/** Render a sentence's candidates. `onSelect`, if provided, receives the rank the user picks. */
export function showCandidates(source, candidates, { weights, language, selectedRank, onSelect }) {
  const [best] = candidates;
  const allGains = candidates.map((candidate) => computeGains(candidate, best, weights ?? {}));
  const maxGain = Math.max(...allGains.flat().map(({ gain }) => Math.abs(gain)));

  function createCandidateItem(candidate, rank) {
    const words = highlightDifferences(candidate.text, best.text);
    const text = createElement("p", { lang: language, dir: "auto", translate: false }, ...words);
    const textContent = formatNumber(candidate.score);
    const score = createElement("span", { className: "score", title: "Score", textContent });
    const head = createElement("div", { className: "head" }, text, score);
    if (onSelect) {
      const label = rank === selectedRank ? "In use" : "Use";
      const button = createElement("button", { type: "button" }, label);
      button.setAttribute("aria-pressed", rank === selectedRank);
      button.addEventListener("click", () => {
        onSelect(rank);
        $("candidates").children[rank].querySelector("button").focus();
      });
      head.append(button);
    }
    const cells = Object.entries(candidate.features).map(([name, value]) => {
      const gain = allGains[rank].find((feature) => feature.name === name)?.gain;
      return createFeatureCell(name, value, gain, maxGain);
    });
    const features = createElement("dl", { className: "features" }, ...cells);
    const className = rank === selectedRank ? "selected" : "";
    return createElement("li", { className }, head, createReviewNote(candidate), features);
  }

  function createLegendEntry(name) {
    const weight = weights ? `; weight ${formatNumber(weights[name] ?? 0)}` : "";
    const { label, description } = describeFeature(name);
    return [createElement("dt", {}, label), createElement("dd", {}, description + weight)];
  }

  $("source-sentence").textContent = source;
  $("explanation").textContent = explainRanking(candidates, weights);
  $("candidates").replaceChildren(...candidates.map(createCandidateItem));
  $("legend").replaceChildren(...Object.keys(best.features).flatMap(createLegendEntry));
}
