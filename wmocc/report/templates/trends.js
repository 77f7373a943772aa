// Yield and flags over time, and the Pareto of failing bins.

const MOST_POINTS = 240; // beyond so many, neighbouring lots share a point
const PARETO_BINS = 12;

function shape(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [attribute, value] of Object.entries(attributes)) made.setAttribute(attribute, value);
  made.append(...children);
  return made;
}

// Times count as they are written, whatever their zone.
const instant = (time) => Date.parse(`${time.slice(0, 19)}Z`);

// For lots of one product and step. Those in `chosen` stand out; by default, the flagged lots do.
function trend(someLots, chosen = new Set(someLots.filter((lot) => lot.defective))) {
  const dated = someLots.filter((lot) => lot.time).sort((a, b) => instant(a.time) - instant(b.time));
  const shown = dated.length ? dated : someLots;
  const [isFlagged, size] = [flagTest(), Math.ceil(shown.length / MOST_POINTS)];
  const points = Array.from({ length: Math.ceil(shown.length / size) }, (_, at) => {
    const own = shown.slice(at * size, (at + 1) * size);
    const ownWafers = own.flatMap((lot) => lot.wafers);
    const when = dated.length ? instant(own[0].time) : at;
    return { own, when, level: yieldOf(own), wafers: ownWafers.length, flagged: ownWafers.filter(isFlagged).length };
  });

  // Percentages across, so that the chart takes any width and its text keeps its size.
  const [start, end] = [points[0].when, points.at(-1).when];
  const x = (when) => percent(end > start ? 0.02 + (0.96 * (when - start)) / (end - start) : 0.5, 2);
  const levels = points.map((point) => 100 * point.level);
  const [low, high] = [Math.ceil(Math.min(...levels)) - 1, Math.min(Math.floor(Math.max(...levels)) + 1, 100)];
  const y = (level) => 110 - (100 * (level - low)) / (high - low);
  const label = (text, attributes) => shape("text", attributes, text);
  const side = (text, at) => label(text, { x: -6, y: at + 4, "text-anchor": "end" });
  const rule = (at) => shape("line", { x2: "100%", y1: at, y2: at, class: "rule" });
  const chart = shape("svg", { height: 176, role: "img", "aria-label": "Yield and flagged wafers of each lot" });
  for (const level of [low, (low + high) / 2, high]) chart.append(rule(y(level)), side(`${level}%`, y(level)));
  chart.append(rule(156), side("Flags", 146));
  points.slice(1).forEach(({ when, level }, at) => {
    const ends = { x1: x(points[at].when), y1: y(levels[at]), x2: x(when), y2: y(100 * level) };
    chart.append(shape("line", { ...ends, class: "path" }));
  });
  for (const { own, when, level, wafers, flagged } of points) {
    const [name, counts] = [some(own.map(lotName), 2), `${whole(flagged)} of ${whole(wafers)} flagged`];
    chart.append(
      shape(
        "a",
        { href: toLot(own.find((lot) => chosen.has(lot)) ?? own[0]), tabindex: -1 },
        shape("title", {}, joined(name, day(own[0].time), `yield ${percent(level)}`, counts)),
        shape("line", { x1: x(when), x2: x(when), y1: 156, y2: 156 - Math.ceil((32 * flagged) / wafers), class: "flags" }),
        shape("circle", { cx: x(when), cy: y(100 * level), r: 4, class: own.some((lot) => chosen.has(lot)) ? "chosen" : "" }),
      ),
    );
  }
  const ends = dated.length ? [dated[0], dated.at(-1)].map((lot) => day(lot.time)) : ["Lots in the order read", ""];
  chart.append(label(ends[0], { y: 172 }), label(ends[1], { x: "100%", y: 172, "text-anchor": "end" }));
  const undated = shown.length < someLots.length && `${whole(someLots.length - shown.length)} with no date left out`;
  const about = joined(`yield ${percent(yieldOf(shown))}`, count(shown.length, "lot"), size > 1 && `${size} to a point`, undated);
  return element("figure.trend", element("h3", productOf(shown[0]), element("span.muted", about)), chart);
}

function pareto(someLots) {
  const [counts, dies] = [binCounts(someLots), total(someLots, "dies")];
  if (!counts.length) return null;
  const rows = counts.slice(0, PARETO_BINS).map(([bin, failing]) => [`Bin ${bin}`, failing, binColour(bin)]);
  const rest = counts.slice(PARETO_BINS);
  if (rest.length) rows.push([count(rest.length, "other"), total(rest, 1), COLOURS.bins.at(-1)]);
  const longest = Math.max(...rows.map(([, failing]) => failing));
  const row = ([name, failing, colour]) =>
    element(
      "tr",
      element("th", name),
      element("td", styled(element("div"), { width: percent(failing / longest), background: rgb(colour) })),
      element("td", whole(failing)),
      element("td.muted", percent(failing / dies, 2)),
    );
  const title = element("h3", "Failing bins", element("span.muted", "dies, and share of all tested"));
  return element("figure.pareto", title, element("table.bars", rows.map(row)));
}
