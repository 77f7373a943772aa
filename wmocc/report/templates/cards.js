// How a wafer or a lot looks. A wafer is known by its rank, so the flagged ones are the first few.

const { wafers, lots, slider } = data;
for (const lot of lots) lot.ranks = [];
wafers.lot.forEach((lot, rank) => lots[lot].ranks.push(rank));

const whole = (number) => number.toLocaleString("en");
const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const short = (score, digits = 4) => String(Number(score.toPrecision(digits)));
const joined = (...parts) => parts.filter(Boolean).join(" · ");
const total = (column, ranks) => ranks.reduce((sum, rank) => sum + column[rank], 0);
const yieldOf = (ranks) => percent(1 - total(wafers.failing, ranks) / total(wafers.dies, ranks));

const flaggedCount = () => slider.flagged[$("slider").value];
const verdict = (rank) => (rank < flaggedCount() ? "Flagged" : "Not flagged");
const lotName = (lot) => lot.name || `No lot, grid ${lot.grid.join(" × ")}`;
const labelOf = (rank) => wafers.label[rank] && `labelled ${wafers.label[rank]}`;
const coverageOf = (rank) =>
  wafers.coverage[rank] < 0.99 && `Incomplete: ${percent(wafers.coverage[rank])} of dies tested`;
const waferName = (rank) =>
  joined(lots[wafers.lot[rank]].name, wafers.name[rank] || `Row ${wafers.row[rank]}`);

function card({ name, isFlagged, left, right, map, lines, onclick }) {
  const heading = element("span", "verdict", element("span", "", left), element("span", "", right));
  const details = lines.filter(Boolean).map((line) => element("small", "", line));
  const title = element("b", "");
  for (const part of name.split(/(?<= · )/)) title.append(element("span", "", part));
  const made = element("button", "card", heading, map, title, ...details);
  made.classList.toggle("flagged", isFlagged);
  return Object.assign(made, { onclick });
}

function waferCard(rank) {
  const isFlagged = rank < flaggedCount();
  return card({
    name: waferName(rank),
    isFlagged,
    left: verdict(rank),
    right: short(wafers.score[rank], 3),
    map: picture("wafer", rank, isFlagged && $("heat").checked ? COLOURS.overlay : COLOURS.plain),
    lines: [joined(`#${whole(rank + 1)}`, `yield ${yieldOf([rank])}`), coverageOf(rank), labelOf(rank)],
    onclick: () => showDetail(rank),
  });
}

function lotCard(number, onclick) {
  const lot = lots[number];
  return card({
    name: lotName(lot),
    isFlagged: lot.flagged > 0,
    left: `${whole(lot.flagged)} of ${whole(lot.ranks.length)} flagged`,
    right: "",
    map: picture("lot", number, COLOURS.share),
    lines: [
      joined(lot.product, lot.step, `yield ${yieldOf(lot.ranks)}`),
      lot.grids > 1 && `The commonest of ${lot.grids} grids`,
    ],
    onclick,
  });
}

function thumbnail(rank) {
  const map = picture("wafer", rank, COLOURS.plain);
  const made = element("button", "", map, short(wafers.score[rank]));
  return Object.assign(made, { title: waferName(rank), onclick: () => showDetail(rank) });
}

function showDetail(rank) {
  const lot = lots[wafers.lot[rank]];
  $("detail-name").textContent = waferName(rank);
  $("detail-facts").textContent = joined(
    verdict(rank),
    `score ${wafers.score[rank]}`,
    `${whole(wafers.failing[rank])} of ${whole(wafers.dies[rank])} dies fail`,
    coverageOf(rank),
    labelOf(rank),
    `${whole(lot.flagged)} of ${whole(lot.ranks.length)} flagged ${lot.name ? "in its lot" : "on its grid"}`,
    `row ${wafers.row[rank]}`,
  );
  $("detail-map").replaceChildren(picture("wafer", rank, COLOURS.plain));
  $("detail-heat").replaceChildren(picture("wafer", rank, COLOURS.heat));
  $("detail-lot").replaceChildren(picture("lot", wafers.lot[rank], COLOURS.share));
  $("detail").showModal();
}
