// The slider, which previews another threshold.

const STOPS_A_BAR = 3;
let byScore;
const ranked = () => (byScore ??= wafers.toSorted((a, b) => b.score - a.score));

function stopInForce() {
  const [{ thresholds, start }, wanted] = [slider, preview()];
  return wanted === null ? start : Math.max(thresholds.findLastIndex((each) => each <= wanted), 0);
}

// Bars are as tall as the root of their count, so that a few outliers show beside thousands.
function drawHistogram() {
  const edges = slider.thresholds.filter((_, stop) => stop % STOPS_A_BAR === 0);
  const counts = edges.slice(1).fill(0);
  let bar = counts.length - 1;
  for (const { score } of ranked()) {
    while (bar && score <= edges[bar]) bar--;
    counts[bar]++;
  }
  for (const inBar of counts) {
    const height = percent(Math.sqrt(inBar / Math.max(...counts, 1)));
    $("histogram").append(Object.assign(styled(element("div"), { height }), { title: count(inBar, "wafer") }));
  }
  const middle = `Wafers by score${slider.isLog ? ", on a log scale" : ""}`;
  $("ticks").append(...[short(edges[0]), middle, short(edges.at(-1))].map((text) => element("span", text)));
}

function showThreshold() {
  if (!$("histogram").children.length) drawHistogram();
  const [stop, isFlagged] = [stopInForce(), flagTest()];
  $("slider").value = stop;
  $("threshold").textContent = $("slider").ariaValueText = preview() ?? short(slider.thresholds[stop]);
  [...$("histogram").children].forEach((bar, at) => bar.classList.toggle("flagged", (at + 0.5) * STOPS_A_BAR > stop));
  const captioned = (wafer) => thumbnail(wafer, short(wafer.score));
  $("above").replaceChildren(...ranked().filter(isFlagged).slice(-4).map(captioned));
  $("below").replaceChildren(...ranked().filter((wafer) => !isFlagged(wafer)).slice(0, 4).map(captioned));
}

function showTotals() {
  const [flagged, named] = [wafers.filter(flagTest()), lots.filter((lot) => lot.name)];
  const alarms = slider.falseAlarms[stopInForce()];
  const texts = {
    excursions: whole(excursions.length),
    "excursions-of": `${count(total(excursions, "dies_lost"), "die")} lost`,
    "flagged-wafers": whole(flagged.length),
    "wafers-of": `of ${count(wafers.length, "wafer")}`,
    "flagged-lots": whole(named.filter((lot) => lot.defective).length),
    "lots-of": `of ${count(named.length, "lot")}`,
    alarms: alarms ?? "–",
    "alarms-of": alarms ? "per 100 held-out normals" : "no rate is promised",
    option: `--threshold ${preview()}`,
  };
  for (const [id, text] of Object.entries(texts)) $(id).textContent = text;
  $("lots-tile").hidden = !named.length;
  $("moved").hidden = preview() === null;
  $("reset").href = address({ threshold: "" });

  const absent = lots.flatMap((lot) =>
    lot.sheets.flatMap((end, n) => ($(`sheet-${lot.number}-${n}`) ? [] : lot.wafers.slice(lot.sheets[n - 1] ?? 0, end))),
  );
  $("limit").hidden = !absent.length;
  $("undrawn").textContent = `${count(absent.length, "wafer")}, ${whole(absent.filter(flagTest()).length)} of them flagged`;
}
