// How a wafer, a lot and an excursion look in a list.

const INCOMPLETE = 0.99;
const coverageOf = (wafer) => wafer.coverage < INCOMPLETE && `Incomplete: ${percent(wafer.coverage)} of dies tested`;
const labelOf = (wafer) => wafer.label && `labelled ${wafer.label}`;

function card({ href, name, isFlagged, left, right, picture, lines, reviewed }) {
  const title = element("b", name.split(/(?<= · )/).map((part) => element("span", part)));
  const heading = element("span.verdict", element("span", left), element("span", right));
  const details = lines.filter(Boolean).map((line) => element("small", line));
  const made = link(isFlagged ? "a.card.flagged" : "a.card", href, heading, picture, title, details, markNote(reviewed));
  return reviewable(made, reviewed);
}

function waferCard(wafer) {
  const isFlagged = flagTest()(wafer);
  return card({
    href: toWafer(wafer),
    name: waferName(wafer),
    isFlagged,
    left: isFlagged ? problem(wafer) || "Flagged" : "Not flagged",
    right: short(wafer.score, 3),
    picture: map(waferPicture(wafer), isFlagged ? PAINTS.heat : PAINTS.plain),
    lines: [
      joined(productOf(wafer.lot), `yield ${percent(yieldOf([wafer]))}`),
      day(wafer.time),
      coverageOf(wafer),
      labelOf(wafer),
    ],
    reviewed: [wafer],
  });
}

function lotCard(lot) {
  const flagged = lot.wafers.filter(flagTest());
  return card({
    href: toLot(lot),
    name: lotName(lot),
    isFlagged: lot.defective,
    left: lot.defective ? problem(lot) : lot.name && "Not flagged",
    right: "",
    picture: smallStack(lotStack(lot)),
    lines: [
      joined(productOf(lot), `yield ${percent(yieldOf([lot]))}`),
      `${whole(flagged.length)} of ${whole(lot.wafers.length)} flagged`,
      day(lot.time),
    ],
    reviewed: lot.wafers,
  });
}

function thumbnail(wafer, caption, current) {
  const isFlagged = flagTest()(wafer);
  const picture = map(waferPicture(wafer), isFlagged ? PAINTS.heat : PAINTS.plain);
  const made = link(isFlagged ? "a.thumb.flagged" : "a.thumb", toWafer(wafer), picture, caption);
  return Object.assign(made, { title: waferName(wafer), ariaCurrent: wafer === current ? "true" : null });
}

const tieNote = ({ column, value, lots, others }) =>
  element(
    "p.tie",
    element("b", `${column} ${value}`),
    `: ${lots[0]} of ${count(lots[1], "lot")} with this problem, and ${whole(others[0])} of ${count(others[1], "other")}`,
  );

// The last earlier excursion of its kind.
const before = (excursion) => excursion.kin.findLast((other) => other.first && other.first < excursion.first);
const lotsInWords = (excursion, limit) => some(excursion.lots.map((lot) => lot.name).filter(Boolean), limit);

function excursionCard(excursion) {
  const [earlier, named] = [before(excursion), excursion.lots.filter((lot) => lot.name)];
  const text = element(
    "div",
    element("h2", link("a", toExcursion(excursion), problem(excursion))),
    element("p.muted", joined(productOf(excursion.lots[0]), whereabouts(excursion))),
    element(
      "p",
      element("b.lost", `${count(excursion.dies_lost, "die")} lost`),
      ` on ${count(excursion.wafers.length, "wafer")}`,
      named.length && ` of ${count(named.length, "lot")}`,
    ),
    element("p.muted", lotsInWords(excursion, 4)),
    element("p.muted", days(excursion.first, excursion.last)),
    excursion.tools.map(tieNote),
    earlier && element("p.earlier", link("a", toExcursion(earlier), `Seen before: ${days(earlier.first, earlier.last)}`)),
    markNote(excursion.wafers),
  );
  return reviewable(element("article.excursion", smallStack(excursionStack(excursion)), text), excursion.wafers);
}

// One page of `items`, between links to the other pages.
function paged(items, noun, toCard, size = 48) {
  const pages = Math.ceil(items.length / size) || 1;
  const page = Math.max(1, Math.min(Math.floor(view.page) || 1, pages));
  const turn = (to, text) => (to >= 1 && to <= pages ? link("a.button", address({ page: to }), text) : element("span.button", text));
  const pager = () => {
    const number = Object.assign(element("input"), { type: "number", min: 1, max: pages, value: page, ariaLabel: "Page" });
    number.onchange = () => (location.hash = address({ page: number.value }));
    const turns = pages > 1 && [turn(page - 1, "Previous"), number, `of ${whole(pages)}`, turn(page + 1, "Next")];
    return element("div.pager", element("span.found", count(items.length, noun)), turns);
  };
  const cards = items.slice((page - 1) * size, page * size).map((item) => toCard(item));
  return [pager(), element(`div.cards.of-${noun}s`, cards), pages > 1 && pager()];
}
