// Making elements and words. Names are only ever set as text.

const $ = (id) => document.getElementById(id);

// `tag` may carry classes, as in "p.muted". Children that are false or empty are left out.
function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  made.append(...children.flat().filter(Boolean));
  return made;
}

function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

const link = (tag, href, ...children) => Object.assign(element(tag, ...children), { href });
const rgb = (colour) => `rgb(${colour.slice(0, 3)})`;
const key = (colour, text) =>
  element("span.entry", styled(element("span.key"), { background: rgb(colour) }), text);

// Pairs of a name and a value, less those that have no value.
const facts = (...pairs) =>
  element("dl.facts", pairs.flatMap(([name, value]) => (value ? [element("dt", name), element("dd", value)] : [])));

const NUMBERS = new Intl.NumberFormat("en");
const whole = (number) => NUMBERS.format(number);
const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share, digits = 1) => `${(100 * share).toFixed(digits)}%`;
const short = (score, digits = 4) => String(Number(score.toPrecision(digits)));
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const some = (names, limit) =>
  names.slice(0, limit).join(", ") + (names.length > limit ? ` and ${whole(names.length - limit)} more` : "");
const day = (time) => time.slice(0, 10);
const minute = (time) => time.slice(0, 16).replace("T", " ");
const days = (first, last) => (day(first) === day(last) ? day(first) : `${day(first)} to ${day(last)}`);
const total = (items, name) => items.reduce((sum, item) => sum + item[name], 0);
const yieldOf = (items) => 1 - total(items, "failing") / total(items, "dies");
const distinct = (values) => [...new Set(values)].filter(Boolean);
const naturally = new Intl.Collator("en", { numeric: true }).compare;

const largestFirst = (groups) => [...groups].sort((a, b) => b[1].length - a[1].length);
