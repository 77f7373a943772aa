// Painting what drawings.py packed. A picture has one byte a die, laid out as the wafer is viewed.

const sheets = new Map();
const STACKED_LOTS = 12; // the most that go into an excursion's stack
const STACKED_WAFERS = 300;

async function readSheet(id) {
  const bytes = new Uint8Array(await (await unpack(id)).arrayBuffer());
  let at = bytes.indexOf(10) + 1;
  const { bins, pictures } = JSON.parse(new TextDecoder().decode(bytes.subarray(0, at)));
  return pictures.map((head) => {
    const plane = () => bytes.subarray(at, (at += head.shape[0] * head.shape[1]));
    const [codes, planes] = [plane(), Array.from({ length: head.binPlanes }, plane)];
    const binOf = (die) => bins[planes.reduceRight((code, each) => 256 * code + each[die], 0) - 1];
    return { ...head, codes, binOf };
  });
}

const sheetNumber = (wafer) => wafer.lot.sheets.findIndex((end) => wafer.at < end);
const isDrawn = (wafer) => Boolean($(`sheet-${wafer.lot.number}-${sheetNumber(wafer)}`));

// Undefined for a sheet that the page had no room for.
function sheetOf(lot, number) {
  const id = `sheet-${lot.number}-${number}`;
  if (!sheets.has(id) && $(id)) sheets.set(id, readSheet(id));
  return sheets.get(id);
}

async function waferPicture(wafer) {
  const number = sheetNumber(wafer);
  return (await sheetOf(wafer.lot, number))?.[wafer.at - (wafer.lot.sheets[number - 1] ?? 0)];
}

// The scale runs from the 5th percentile to the 99th, so that no yield or dead die washes it out.
function withScale(stack) {
  const shares = stack.codes.filter((code) => code && code !== UNTESTED).map((code) => code - 1).sort();
  const [low, high] = [0.05, 0.99].map((part) => shares[Math.floor(part * shares.length)]);
  const top = high > low ? high : Math.max(shares.at(-1), 1);
  return { ...stack, top, bottom: low < top ? low : 0 };
}

async function lotStack(lot) {
  const stack = (await sheetOf(lot, 0))?.at(-1);
  return stack && withScale({ ...stack, wafers: lot.stacked });
}

async function excursionStack(excursion) {
  const byLot = largestFirst(Map.groupBy(excursion.wafers.filter(isDrawn), (wafer) => wafer.lot));
  const chosen = byLot.slice(0, STACKED_LOTS).flatMap(([, own]) => own).slice(0, STACKED_WAFERS);
  if (!chosen.length) return undefined;
  const pictures = await Promise.all(chosen.map(waferPicture));
  const [[, alike]] = largestFirst(Map.groupBy(pictures, (picture) => String(picture.shape)));
  const codes = alike[0].codes.map((outline, die) => {
    let [tested, failing] = [0, 0];
    for (const { codes } of alike) {
      if (codes[die] && codes[die] !== UNTESTED) [tested, failing] = [tested + 1, failing + (codes[die] > 1)];
    }
    return tested ? 1 + Math.ceil((SHARE_STEPS * failing) / tested) : outline;
  });
  return withScale({ ...alike[0], codes, wafers: alike.length });
}

// Failing bins, the commonest first. A bin has one colour all over the page.
function binCounts(someLots) {
  const counts = new Map();
  for (const lot of someLots) {
    for (const [bin, dies] of Object.entries(lot.bins)) counts.set(bin, (counts.get(bin) ?? 0) + dies);
  }
  return [...counts].sort((a, b) => b[1] - a[1]);
}
const binRanks = new Map(binCounts(lots).map(([bin], rank) => [bin, rank]));
const binColour = (bin) => COLOURS.bins[binRanks.get(bin)] ?? COLOURS.bins.at(-1);

// Each gives the colour of a tested die.
const PAINTS = {
  plain: (picture, code) => COLOURS.plain[code],
  heat: (picture, code) => COLOURS.overlay[code],
  bins: (picture, code, die) => (code > 1 ? binColour(picture.binOf(die)) : COLOURS.plain[code]),
  stack({ bottom, top }, code) {
    const part = Math.max(0, Math.min((code - 1 - bottom) / (top - bottom), 1));
    return COLOURS.share[Math.ceil(part * (COLOURS.share.length - 1))];
  },
};

function plot(picture, paint) {
  const [height, width] = picture.shape;
  const image = new ImageData(width, height);
  picture.codes.forEach((code, die) => {
    if (code) image.data.set(code === UNTESTED ? COLOURS.untested : paint(picture, code, die), 4 * die);
  });
  const canvas = Object.assign(element("canvas"), { height, width });
  canvas.getContext("2d").putImageData(image, 0, 0);
  canvas.classList.toggle("fine", Math.max(height, width) > 140);
  // Dies need not be square, so a whole wafer fills a disc. A part of one keeps its proportions.
  const side = (dies) => (picture.isRound ? "100%" : percent(dies / Math.max(height, width)));
  const notch = picture.notch && Object.assign(element(`i.notch.${picture.notch}`), { title: "Notch" });
  return styled(element("div.plot", canvas, notch), { width: side(width), height: side(height) });
}

// A square that is filled once `pending` gives its picture. `decorate` may add to it.
function map(pending, paint, decorate) {
  const made = element("div.map.pending");
  pending.then((picture) => {
    made.append(picture ? plot(picture, paint) : element("div.absent", "Not drawn"));
    if (picture) decorate?.(picture, made.firstChild);
    made.classList.remove("pending");
  });
  return made;
}

function scaleOf({ bottom, top }) {
  const stops = COLOURS.share.filter((_, at) => at % 5 === 0).map(rgb);
  const ramp = styled(element("span.ramp"), { background: `linear-gradient(90deg, ${stops})` });
  return element("span.scale", ((100 * bottom) / SHARE_STEPS).toFixed(), ramp, `${percent(top / SHARE_STEPS, 0)} fail`);
}

function smallStack(pending) {
  const caption = element("small");
  return element("div.stack", map(pending, PAINTS.stack, (stack) => caption.append(scaleOf(stack))), caption);
}

// With axes in the wafer's own coordinates, or rows and columns, and a line on the die under the pointer.
function largeMap(title, pending, paint, legend) {
  const [caption, readout] = [element("div.legend"), element("div.readout")];
  const drawn = map(pending, paint, (picture, plotted) => {
    const [height, width] = picture.shape;
    const own = (axis, at) => short(picture[axis] ? picture[axis][0] + at * picture[axis][1] : at + 1, 7);
    const names = { x: picture.x ? "X" : "Column", y: picture.y ? "Y" : "Row" };
    for (const [axis, dies, side] of [["x", width, "left"], ["y", height, "top"]]) {
      for (const at of new Set([0, 1, 2, 3, 4].map((n) => Math.round((n * (dies - 1)) / 4)))) {
        plotted.append(styled(element(`span.tick.${axis}`, own(axis, at)), { [side]: percent((at + 0.5) / dies) }));
      }
    }
    const rest = joined(`${names.x} across, ${names.y} at the side`, picture.notch && `notch ${picture.notch}`);
    const canvas = plotted.firstChild;
    canvas.onpointermove = canvas.onpointerdown = ({ offsetX, offsetY }) => {
      const column = Math.min(Math.floor((offsetX / canvas.clientWidth) * width), width - 1);
      const row = Math.min(Math.floor((offsetY / canvas.clientHeight) * height), height - 1);
      const said = dieInWords(picture, row * width + column);
      readout.textContent = said ? `${names.x} ${own("x", column)}, ${names.y} ${own("y", row)}: ${said}` : rest;
    };
    readout.textContent = rest;
    caption.append(...legend(picture));
    if (picture.codes.includes(UNTESTED)) caption.append(key(COLOURS.untested, "Not tested"));
  });
  return element("figure.large", element("h3", title), drawn, readout, caption);
}

function dieInWords(picture, die) {
  const [code, bin] = [picture.codes[die], picture.binOf(die)];
  if (!code || code === UNTESTED) return code && "not tested";
  if (picture.top) return `fails on ${percent((code - 1) / SHARE_STEPS, 0)} of the wafers`;
  return (code > 1 ? "fails" : "passes") + (bin ? `, bin ${bin}` : "");
}

const largeStack = (title, pending) =>
  largeMap(title, pending, PAINTS.stack, (stack) => [scaleOf(stack), `, over ${count(stack.wafers, "wafer")}`]);
