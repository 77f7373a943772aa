// Marks that the reader gives to wafers. The browser keeps them; they download as a table of labels.

const NORMAL = "none";
const STORE = `wmocc marks ${location.pathname} ${document.title}`;
let marks = new Map();
let isKept = true;

function loadMarks() {
  try {
    if (isKept) marks = new Map(JSON.parse(localStorage.getItem(STORE) ?? "[]"));
  } catch {
    isKept = false;
  }
}

// `labelOf` gives a wafer's mark, or nothing to clear it.
function mark(chosen, labelOf) {
  loadMarks(); // another tab may have added some
  for (const wafer of chosen) {
    const label = labelOf(wafer);
    if (label) marks.set(waferKey(wafer), label);
    else marks.delete(waferKey(wafer));
  }
  try {
    localStorage.setItem(STORE, JSON.stringify([...marks]));
  } catch {
    isKept = false;
  }
  showMarks();
}

function marksInWords(chosen) {
  const given = marks.size ? chosen.map((wafer) => marks.get(waferKey(wafer))).filter(Boolean) : [];
  const names = distinct(given).map((label) => (label === NORMAL ? "normal" : label)).join(", ");
  const part = given.length < chosen.length ? ` (${whole(given.length)} of ${whole(chosen.length)})` : "";
  return names && `Marked ${names}${part}`;
}

// An element whose `reviewed` wafers the keys mark, and the note in it that shows their marks.
const reviewable = (made, chosen) => Object.assign(made, { reviewed: chosen });
const markNote = (chosen) => reviewable(element("span.mark"), chosen);

function showMarks() {
  for (const note of document.querySelectorAll(".mark")) note.textContent = marksInWords(note.reviewed);
  $("download").disabled = !marks.size;
  $("download").textContent = marks.size ? `Download ${count(marks.size, "mark")}` : "No marks yet";
  $("not-kept").hidden = isKept;
}

const asNamed = (wafer) => wafer.pattern || wafer.excursion?.pattern || "Other";
const ACTIONS = [
  ["n", "Normal", () => NORMAL],
  ["y", "As named", asNamed],
  ...data.patterns.map((name, at) => [String((at + 1) % 10), name, () => name]),
  ["u", "Unmark", () => ""],
];

function reviewBar(chosen) {
  const buttons = ACTIONS.map(([shortcut, text, labelOf]) =>
    Object.assign(element("button", element("kbd", shortcut), text), { onclick: () => mark(chosen, labelOf) }),
  );
  const own = Object.assign(element("input"), { placeholder: "Another name ↵", ariaLabel: "Your own name for the pattern" });
  own.onkeydown = ({ key }) => key === "Enter" && own.value.trim() && mark(chosen, () => own.value.trim());
  const heading = element("h3", chosen.length > 1 ? `Mark all ${whole(chosen.length)} wafers` : "Mark this wafer", markNote(chosen));
  return element("div.review", heading, element("div.bar", buttons, own));
}

// As in scores.csv, an apostrophe keeps a spreadsheet from running a name as a formula.
const FORMULA = /^(?![+-][0-9]+(\.[0-9]+)?$)([\t\r\n]|\s*[=+\-@＝＋－＠])/;
const cell = (text) => `"${(FORMULA.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;

function labelsTable() {
  const isMarked = (wafer) => marks.has(waferKey(wafer));
  const byFile = wafers.some((wafer) => !wafer.lot.name && isMarked(wafer)); // with no lot, only its file tells a wafer apart
  const columns = ["product", "lot", "sublot", "wafer", "step", ...(byFile ? ["source"] : [])];
  const partsOf = ({ lot, sublot, wafer, source }) =>
    [lot.product, lot.name, sublot, wafer, lot.step, lot.name ? "" : source].slice(0, columns.length);
  const rows = new Map();
  for (const namesakes of Map.groupBy(wafers, (each) => JSON.stringify([each.lot.name, each.wafer])).values()) {
    const marked = namesakes.filter(isMarked);
    // An empty cell matches any name, so another pass of a marked wafer needs a row of its own.
    const isConfusable = (parts) =>
      marked.some((wafer) => partsOf(wafer).every((part, at) => !part || !parts[at] || part === parts[at]));
    for (const wafer of marked.length ? [...namesakes, ...marked] : []) {
      const parts = partsOf(wafer);
      if (isConfusable(parts)) rows.set(parts.map(cell).join(), cell(marks.get(waferKey(wafer)) ?? wafer.label));
    }
  }
  return [[...columns, "label"], ...rows].map((row) => `${row}\n`).join("");
}

function download() {
  // The byte-order mark tells a spreadsheet that this is UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", labelsTable()], { type: "text/csv" }));
  Object.assign(link("a", href), { download: "labels.csv" }).click();
}
