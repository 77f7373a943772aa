// The address holds the whole view, so that it survives a reload, Back, and being sent to someone.

const FILTERS = ["product", "step", "pattern", "from", "to", "q", "flagged"];
const OPENED = { wafer: "", lot: "", excursion: "", page: "" };
let view = {};

const readAddress = () => (view = Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
const address = (changes) =>
  `#${new URLSearchParams(Object.entries({ ...view, ...changes }).filter(([, value]) => value))}`;

const toTab = (tab, changes) => address({ ...OPENED, tab, ...changes });
const toWafer = (wafer) => address({ ...OPENED, wafer: waferKey(wafer) });
const toLot = (lot) => address({ ...OPENED, lot: lotKey(lot) });
const toExcursion = (each) => address({ ...OPENED, excursion: waferKey(each.wafers[0]) });

// The slider only previews: with no `threshold` in the address, verdicts are those of the CSV.
const preview = () => (view.threshold && isFinite(view.threshold) ? Number(view.threshold) : null);
function flagTest() {
  const threshold = preview();
  return threshold === null ? (wafer) => wafer.defective : (wafer) => wafer.score > threshold;
}

const foldedTexts = new Map();
function folded(text) {
  if (!foldedTexts.has(text)) foldedTexts.set(text, text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase());
  return foldedTexts.get(text);
}

// Every word must be found. Beside other words, a short number is a wafer's, or a word of its own:
// "A12545 5" is wafer 5 or 05 of that lot, and not every wafer whose lot has a 5 in it.
function searchTest() {
  const words = folded(view.q ?? "").split(/\s+/).filter(Boolean);
  const tests = words.map((word) => {
    if (words.length === 1 || !/^\d\d?$/.test(word)) return (texts) => texts.some((text) => text.includes(word));
    const [slot, alone] = [new RegExp(`(^|\\D)0*${Number(word)}\\D*$`), new RegExp(`(^|\\s)${word}(\\s|$)`)];
    return (texts) => slot.test(texts[0]) || texts.some((text) => alone.test(text));
  });
  return (wafer) => {
    if (!tests.length) return true;
    const { lot, at } = wafer;
    const own = [slotName(wafer), lot.name, wafer.sublot, lot.family, lot.step, wafer.label, wafer.pattern];
    const texts = [...own, ...Object.values(lot.extra).map((column) => valueAt(column, at))].map(folded);
    return tests.every((test) => test(texts));
  };
}

// Whether a wafer passes the filters. One that shows a pattern only through its lot counts too.
function filterTest() {
  const [isFound, { product, step, pattern, from, to }] = [searchTest(), view];
  return (wafer) =>
    (!product || wafer.lot.family === product) &&
    (!step || wafer.lot.step === step) &&
    (!pattern || wafer.excursion?.pattern === pattern || namesOf(wafer).includes(pattern)) &&
    (!from || wafer.time >= from) &&
    (!to || (wafer.time && day(wafer.time) <= to)) &&
    isFound(wafer);
}

function fillFilters() {
  const patterns = excursions.flatMap((each) => [each.pattern, ...each.wafers.flatMap(namesOf)]);
  const choices = { product: lots.map((lot) => lot.family), step: lots.map((lot) => lot.step), pattern: patterns };
  for (const [name, values] of Object.entries(choices)) {
    const sorted = distinct(values).sort(naturally);
    $(name).append(...sorted.map((value) => new Option(value, value)));
    $(name).hidden = !sorted.length;
  }
  $("dates").hidden = !lots.some((lot) => lot.time);
}
