// Unpacking what wafer_page.py packed, into linked lots, wafers and excursions.

async function unpack(id) {
  const packed = await fetch(`data:application/gzip;base64,${$(id).textContent}`);
  return new Response(packed.body.pipeThrough(new DecompressionStream("gzip")));
}

const data = await (await unpack("data")).json();
const { slider, excursions } = data;
const valueAt = (column, at) => (Array.isArray(column) ? column[at] : column);

// A wafer reads its values from its lot's columns, so that 100,000 of them cost little.
class Wafer {
  constructor(lot, at) {
    this.lot = lot;
    this.at = at;
    this.score = valueAt(lot.columns.score, at);
    this.excursion = null;
  }
}
for (const name of Object.keys(data.lots[0]?.[1] ?? {}).filter((name) => name !== "score")) {
  Object.defineProperty(Wafer.prototype, name, {
    get() {
      return valueAt(this.lot.columns[name], this.at);
    },
  });
}

const lots = data.lots.map(([about, columns, extra], number) => {
  const lot = { ...about, name: about.lot, number, columns, extra };
  lot.wafers = Array.from({ length: about.wafers }, (_, at) => new Wafer(lot, at));
  return Object.assign(lot, { dies: total(lot.wafers, "dies"), failing: total(lot.wafers, "failing") });
});
const wafers = lots.flatMap((lot) => lot.wafers);

for (const excursion of excursions) {
  excursion.wafers = excursion.wafers.map(([lot, at]) => lots[lot].wafers[at]);
  excursion.lots = distinct(excursion.wafers.map((wafer) => wafer.lot));
  for (const wafer of excursion.wafers) wafer.excursion = excursion;
}
for (const kin of Map.groupBy(excursions, (each) => each.kind).values()) {
  kin.sort((a, b) => (a.first < b.first ? -1 : 1));
  for (const each of kin) each.kin = kin;
}

// A key names the same lot or wafer in every later version of the page.
const lotKey = (lot) => JSON.stringify([lot.family, lot.name || lot.wafers[0].source, lot.step]);
function waferKey({ lot, sublot, wafer, source, row }) {
  const parts = [lot.product, lot.name, sublot, wafer, lot.step];
  return JSON.stringify(lot.name && wafer ? parts : [...parts, source, wafer ? 0 : row]);
}

function waferWith(wanted) {
  const near = lots.filter((lot) => wanted.includes(JSON.stringify(lot.name)));
  return near.flatMap((lot) => lot.wafers).find((wafer) => waferKey(wafer) === wanted);
}

const lotName = (lot) => lot.name || `No lot, ${lot.family}`;
const slotName = (wafer) => wafer.wafer || `Row ${wafer.row}`;
const waferName = (wafer) => joined(wafer.lot.name, wafer.sublot, slotName(wafer));
const productOf = (lot) => joined(lot.family, lot.step);
const namesOf = (verdict) => verdict.pattern.split("+");
const inSlotOrder = (lot) => lot.wafers.toSorted((a, b) => naturally(a.wafer, b.wafer) || a.row - b.row);

// What is wrong with a wafer, a lot or an excursion, in a few words.
function problem({ reason, pattern, bin, place }) {
  const name = pattern !== "Random" ? pattern.replaceAll("+", " + ") : bin ? `Bin ${bin} is high` : "Low yield";
  return { site: `Weak probe ${place}`, slots: `${name} on ${place}` }[reason] ?? name;
}
const whereabouts = ({ reason, bin, place }) =>
  joined(!["site", "slots"].includes(reason) && place, bin && `bin ${bin}`);

// The wafers most like this one that were tested before it, and not in its own lot.
let embeddings;
async function similarTo(wafer, limit) {
  embeddings ??= unpack("embeddings").then(async (response) => {
    const buffer = await response.arrayBuffer();
    const numbers = new Uint32Array(buffer, 4, new Uint32Array(buffer, 0, 1)[0]);
    const values = new Int8Array(buffer, 4 + 4 * numbers.length);
    const size = values.length / numbers.length;
    return new Map([...numbers].map((n, at) => [wafers[n], values.subarray(at * size, (at + 1) * size)]));
  });
  const vectors = await embeddings;
  const own = vectors.get(wafer);
  if (!own) return null;
  const found = [];
  for (const [other, vector] of vectors) {
    const isKin = other === wafer || (other.lot === wafer.lot && wafer.lot.name);
    if (isKin || (wafer.time && other.time >= wafer.time)) continue;
    // An embedding knows a pattern's kind and radius, but not its bearing, bin or product.
    const look = own.reduce((sum, value, at) => sum + value * vector[at], 0) / 127 ** 2;
    const apart = Math.hypot(other.x - wafer.x, other.y - wafer.y) / 100;
    const same = [namesOf(other)[0] === namesOf(wafer)[0], other.bin === wafer.bin, other.lot.family === wafer.lot.family];
    found.push([look - 0.2 * apart + 0.1 * same.filter(Boolean).length, other]);
  }
  return found.sort((a, b) => b[0] - a[0]).slice(0, limit).map(([, other]) => other);
}
