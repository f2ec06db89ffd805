// The scripts of this folder are joined into one, which starts here and ends with main.js.
"use strict";

const TOKEN_KEY = "weir-token";
const N_COLORS = 6;

const byId = (id) => document.getElementById(id);

// Strings become text nodes, so nothing from a pipeline or a record is ever read as markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter((child) => child != null));
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function paint(node, color) {
  if (color !== undefined) node.style.setProperty("--color", `var(--series-${color % N_COLORS})`);
  return node;
}

// Leaves a list alone while its data is the same, so that text in it can be selected.
const shown = new WeakMap();
function fill(list, items, render) {
  const digest = JSON.stringify(items);
  if (shown.get(list) !== digest) list.replaceChildren(...items.map(render));
  shown.set(list, digest);
}

const spellWhole = (number) => number.toLocaleString("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const spellShort = (number) => compact.format(number);
const spellCount = (count, noun) => `${spellWhole(count)} ${noun}${count === 1 ? "" : "s"}`;

// Each unit is a size and its name, the largest first.
function spellIn(units, amount) {
  const [size, name] = units.find(([size]) => amount >= size) ?? units.at(-1);
  return `${Number((amount / size).toPrecision(3))} ${name}`;
}
const spellSeconds = (seconds) => spellIn([[3600, "h"], [60, "min"], [1, "s"], [0.001, "ms"]], seconds);
const spellBytes = (bytes) => spellIn([[2 ** 30, "GiB"], [2 ** 20, "MiB"], [1024, "KiB"], [1, "B"]], bytes);

// Paths are relative, so that the page also works under a proxy's prefix.
function ask(path, { timeout = 5000, headers = {}, ...options } = {}) {
  const token = sessionStorage.getItem(TOKEN_KEY);
  if (token) headers.Authorization = `Bearer ${token}`;
  return fetch(path, { ...options, headers, signal: AbortSignal.timeout(timeout) });
}

function renderCause({ message, hint }) {
  return [element("p", "text", message), hint ? element("p", "text note", `Hint: ${hint}`) : null];
}
