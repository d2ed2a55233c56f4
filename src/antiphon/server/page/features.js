// A label and a description for each feature name of the reranker.

const FEATURES = {
  L2R: ["Left-to-right", "log-probability from the models that write left to right"],
  R2L: ["Right-to-left", "log-probability from the models that write right to left"],
  T2S: ["Back to source", "log-probability of the original, given the translation"],
  length: ["Length", "number of characters"],
  consensus: ["Agreement", "similarity to the other candidates"],
  ngram: ["Fluency", "how common its word sequences are in the target language"],
  lexical: ["Word match", "how well its words translate the original's words"],
  coverage: ["Coverage", "how many of the original's phrases have a common translation in it"],
  spliced: ["Spliced", "1 if it joins the start of one candidate to the end of another"],
};

export function describeFeature(name) {
  const [, base, variant] = name.match(/^(.+?)(?:-(mean|proposed))?$/);
  const [label, description] = Object.hasOwn(FEATURES, base)
    ? FEATURES[base]
    : [base === "model" ? "Model score" : base, "score from this model"];
  if (variant === "mean") return { label: `${label}, mean`, description: `${description}, per token` };
  if (variant) return { label: `From ${label}`, description: "1 if these models generated it" };
  return { label, description };
}
