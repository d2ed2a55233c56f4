// DOM helpers. User text is inserted only as text nodes; the CSP forbids innerHTML.

export const $ = (id) => document.getElementById(id);

export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function createButton(label, onClick) {
  const button = createElement("button", { type: "button" }, label);
  button.addEventListener("click", onClick);
  return button;
}

/** Render `items` (strings or nodes) as a list. Those after the third are collapsed. */
export function createWarningList(items) {
  const rows = items.map((item) => createElement("div", {}, item));
  const hiddenRows = rows.splice(3);
  if (!hiddenRows.length) return rows;
  const summary = createElement("summary", {}, `${hiddenRows.length} more`);
  const details = createElement("details", {}, summary);
  for (const row of hiddenRows) details.append(row);
  return [...rows, details];
}
