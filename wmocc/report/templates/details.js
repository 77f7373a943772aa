// The views of one wafer, one lot and one excursion.

const SIMILAR = 6;
const BESIDE = 50; // the most wafers of its lot that a wafer is shown among

function heading(name, verdict, isFlagged, ...steps) {
  const said = element(isFlagged ? "span.badge.flagged" : "span.badge", verdict);
  return element("div.bar.heading", element("h2", name), verdict && said, steps);
}

// Links to the neighbours of `item`, which the arrow keys follow.
function steps(items, item, to) {
  const step = (by, text, id) => {
    const other = items.includes(item) && items[items.indexOf(item) + by];
    return other ? Object.assign(link("a.button", to(other), text), { id }) : element("span.button", text);
  };
  return element("span.steps", step(-1, "← Previous", "previous"), step(1, "Next →", "next"));
}

const otherColumns = (someWafers) =>
  Object.keys(someWafers[0].lot.extra).map((name) => [
    name,
    some(distinct(someWafers.map(({ lot, at }) => valueAt(lot.extra[name], at))), 4),
  ]);

const excursionLinks = (found) =>
  found.length &&
  found.map((each) => element("div", link("a", toExcursion(each), `${problem(each)}, ${count(each.wafers.length, "wafer")}`)));

function binsLegend(picture) {
  const failing = [...picture.codes.keys()].filter((die) => picture.codes[die] > 1 && picture.codes[die] !== UNTESTED);
  const bins = largestFirst(Map.groupBy(failing, picture.binOf));
  const keys = bins.map(([bin, dies]) => key(binColour(bin), `${bin ? `Bin ${bin}` : "Failing"}: ${whole(dies.length)}`));
  return [key(COLOURS.plain[1], "Passing"), ...keys];
}

function waferView(wafer) {
  const { lot, excursion } = wafer;
  const [picture, slots, isFlagged] = [waferPicture(wafer), inSlotOrder(lot), flagTest()(wafer)];
  const first = Math.max(0, Math.min(slots.indexOf(wafer) - BESIDE / 2, slots.length - BESIDE));
  const similar = element("div.cards.of-wafers.similar.pending");
  similarTo(wafer, SIMILAR).then((found) => {
    const why = found ? "There is none on this page." : "Only the highest-scoring wafers are compared.";
    similar.append(...(found?.length ? found.map(waferCard) : [element("p.muted", why)]));
    similar.classList.remove("pending");
    showMarks();
  });
  const heatLegend = () => [key(COLOURS.overlay[2], "Failing"), key(COLOURS.overlay.at(-1), "Failing through the defect")];
  const verdict = isFlagged ? joined(problem(wafer) || "Flagged", whereabouts(wafer)) : "Not flagged";
  const made = element(
    "section.detail",
    heading(waferName(wafer), verdict, isFlagged, steps(listed.includes(wafer) ? listed : slots, wafer, toWafer)),
    coverageOf(wafer) && element("p.warning", `${coverageOf(wafer)}. It is judged on those alone.`),
    element(
      "div.columns",
      largeMap(Object.keys(lot.bins).length ? "Bins" : "Map", picture, PAINTS.bins, binsLegend),
      largeMap("Dies behind the score", picture, PAINTS.heat, heatLegend),
      facts(
        ["Product", lot.family],
        ["Step", lot.step],
        ["Lot", link("a", toLot(lot), lotName(lot))],
        ["Tested", minute(wafer.time)],
        ["Yield", `${percent(yieldOf([wafer]))}: ${whole(wafer.failing)} of ${whole(wafer.dies)} dies fail`],
        ["Dies lost", wafer.defective && whole(wafer.dies_lost)],
        ["Score", short(wafer.score, 6)],
        ["Excursion", excursionLinks(excursion ? [excursion] : [])],
        ["Label", wafer.label],
        ...otherColumns([wafer]),
        ["File", wafer.source],
      ),
    ),
    reviewBar([wafer]),
    element("h3", `Its place in ${lot.name ? "the lot" : "the data"}: ${whole(slots.indexOf(wafer) + 1)} of ${whole(slots.length)}`),
    element("div.strip", slots.slice(first, first + BESIDE).map((each) => thumbnail(each, slotName(each), wafer))),
    element("h3", wafer.time ? "The most similar earlier wafers" : "The most similar wafers"),
    similar,
  );
  return reviewable(made, [wafer]);
}

function lotView(lot) {
  const verdict = lot.defective ? joined(problem(lot), whereabouts(lot)) : lot.name && "Not flagged";
  const left = lot.wafers.length - lot.stacked;
  const slots = lot.name ? inSlotOrder(lot) : lot.wafers;
  const made = element(
    "section.detail",
    heading(lotName(lot), verdict, lot.defective, steps(listed, lot, toLot)),
    element(
      "div.columns",
      largeStack("Stack", lotStack(lot)),
      facts(
        ["Product", lot.family],
        ["Step", lot.step],
        ["Tested", minute(lot.time)],
        ["Wafers", `${whole(lot.wafers.filter(flagTest()).length)} of ${whole(lot.wafers.length)} flagged`],
        ["Not stacked", left && `${count(left, "wafer")} of other grids`],
        ["Yield", percent(yieldOf([lot]))],
        ["Dies lost", lot.dies_lost && whole(lot.dies_lost)],
        ["Excursions", excursionLinks(distinct(lot.wafers.map((wafer) => wafer.excursion)).slice(0, 8))],
        ...otherColumns(lot.wafers),
      ),
      pareto([lot]),
    ),
    reviewBar(lot.wafers),
    ...paged(slots, "wafer", waferCard),
  );
  listed = slots;
  return reviewable(made, lot.wafers);
}

function excursionView(excursion) {
  const { lots: own, kin, tools } = excursion;
  const peers = lots.filter((lot) => lot.family === own[0].family && lot.step === own[0].step);
  const lotLinks = own.filter((lot) => lot.name).map((lot) => link("a.entry", toLot(lot), lot.name));
  const others = kin.filter((each) => each !== excursion);
  const otherLink = (each) =>
    element("div", link("a", toExcursion(each), joined(days(each.first, each.last) || "No date", lotsInWords(each, 3))));
  const made = element(
    "section.detail",
    heading(problem(excursion), joined(productOf(own[0]), whereabouts(excursion)), true, steps(listed, excursion, toExcursion)),
    element(
      "div.columns",
      largeStack("Stack", excursionStack(excursion)),
      element(
        "div.wide",
        tools.map(tieNote),
        facts(
          ["Dies lost", `${whole(excursion.dies_lost)} on ${count(excursion.wafers.length, "wafer")}`],
          ["Lots", lotLinks.length && element("div.many", lotLinks)],
          ["First", minute(excursion.first)],
          ["Last", minute(excursion.last)],
          ["Tools", !tools.length && Object.keys(own[0].extra).length && "None is shared beyond chance"],
          ["Also seen", others.length && others.map(otherLink)],
        ),
        peers.length > 1 && trend(peers, new Set(own)),
      ),
    ),
    reviewBar(excursion.wafers),
    ...paged(excursion.wafers, "wafer", waferCard),
  );
  listed = excursion.wafers;
  return reviewable(made, excursion.wafers);
}
