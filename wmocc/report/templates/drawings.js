// Unpacking and painting what drawings.py packed. Names are only ever set as text.

const $ = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

async function unpack(id) {
  const packed = await fetch(`data:application/gzip;base64,${$(id).textContent}`);
  return new Response(packed.body.pipeThrough(new DecompressionStream("gzip")));
}

const data = await (await unpack("data")).json();
const sheets = new Map();

async function readSheet(id) {
  const buffer = await (await unpack(id)).arrayBuffer();
  const header = new DataView(buffer);
  const pictures = [];
  for (let at = 0; at < buffer.byteLength; ) {
    const [height, width] = [header.getUint16(at, true), header.getUint16(at + 2, true)];
    const codes = new Uint8Array(buffer, at + 6, height * width);
    pictures.push({ height, width, isRound: header.getUint16(at + 4, true), codes });
    at += 6 + height * width;
  }
  return pictures;
}

// The picture of a "wafer" or "lot". It is painted once its sheet is unpacked.
function picture(kind, number, colours) {
  if (number >= data.drawn[kind]) return element("div", "map", "Not drawn");
  const canvas = element("canvas", "map");
  const id = `${kind}-${Math.floor(number / data.sheet)}`;
  if (!sheets.has(id)) sheets.set(id, readSheet(id));
  sheets.get(id).then((pictures) => {
    const { height, width, isRound, codes } = pictures[number % data.sheet];
    const image = new ImageData(width, height);
    codes.forEach((code, die) => image.data.set(colours[code] ?? COLOURS.untested, 4 * die));
    Object.assign(canvas, { height, width }).getContext("2d").putImageData(image, 0, 0);
    canvas.classList.toggle("fine", Math.max(height, width) > 140);
    if (!isRound) canvas.style.objectFit = "contain";
    canvas.classList.add("painted");
  });
  return canvas;
}
