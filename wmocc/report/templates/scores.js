// The page's controls. Only one page of cards exists at a time.

const PAGE = 48;
const STOPS_A_BAR = 3;
const RANKS = [...wafers.row.keys()];
const view = { tab: "wafers", lot: null, page: 0 };

function matching() {
  const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const has = (text) => words.every((word) => text.toLowerCase().includes(word));
  const all = !$("only-flagged").checked;
  if (view.tab === "lots") {
    return [...lots.keys()]
      .filter((number) => (all || lots[number].flagged) && has(lotName(lots[number])))
      .sort((a, b) => lots[b].flagged - lots[a].flagged);
  }
  const limit = all ? Infinity : flaggedCount();
  return (view.lot?.ranks ?? RANKS).filter(
    (rank) => rank < limit && (!words.length || has(`${waferName(rank)} ${wafers.label[rank]}`)),
  );
}

function showCards(change = {}) {
  Object.assign(view, change);
  const found = matching();
  const pages = Math.ceil(found.length / PAGE) || 1;
  view.page = Math.max(0, Math.min(view.page, pages - 1));
  const [first, end] = [view.page * PAGE, Math.min((view.page + 1) * PAGE, found.length)];
  const toCard = view.tab === "lots" ? (number) => lotCard(number, () => openLot(number)) : waferCard;
  $("cards").replaceChildren(...found.slice(first, end).map((each) => toCard(each)));
  $("nothing").hidden = found.length > 0;
  $("found").textContent = count(found.length, view.tab === "lots" ? "lot" : "wafer");
  $("page").value = view.page + 1;
  $("pages").textContent = `of ${whole(pages)}`;
  $("previous").disabled = first === 0;
  $("next").disabled = end === found.length;
  $("chosen-lot").hidden = !view.lot;
  $("chosen-lot").textContent = view.lot ? `${lotName(view.lot)} ×` : "";
  for (const tab of ["wafers", "lots"]) {
    $(`show-${tab}`).ariaPressed = tab === view.tab;
    for (const each of document.querySelectorAll(`.for-${tab}`)) each.hidden = tab !== view.tab;
  }
}

function turnTo(change) {
  showCards({ page: 0, ...change });
  if ($("results").getBoundingClientRect().top < 0) $("results").scrollIntoView();
}

function openLot(number) {
  $("search").value = "";
  turnTo({ tab: "wafers", lot: lots[number] });
}

function showThreshold() {
  const [stop, flagged] = [Number($("slider").value), flaggedCount()];
  for (const lot of lots) lot.flagged = 0;
  for (let rank = 0; rank < flagged; rank++) lots[wafers.lot[rank]].flagged++;
  const named = lots.filter((lot) => lot.name);
  $("flagged").textContent = whole(flagged);
  $("flagged-of").textContent = `${percent(flagged / RANKS.length)} of ${count(RANKS.length, "wafer")}`;
  $("lots-tile").hidden = !named.length;
  $("flagged-lots").textContent = whole(named.filter((lot) => lot.flagged).length);
  $("lots-of").textContent = `of ${count(named.length, "lot")}`;
  const alarms = 100 * slider.falseAlarms[stop];
  $("alarms").textContent = alarms < 0.1 ? "near 0" : alarms.toFixed(1);
  const threshold = stop === slider.start ? short(slider.thresholds[stop]) : slider.thresholds[stop];
  $("threshold").textContent = $("slider").ariaValueText = threshold;
  $("option").textContent = `--threshold ${slider.thresholds[stop]}`;
  $("reset").disabled = $("moved").hidden = stop === slider.start;
  $("rule").hidden = stop !== slider.start;
  [...$("histogram").children].forEach((bar, number) =>
    bar.classList.toggle("flagged", (number + 0.5) * STOPS_A_BAR > stop),
  );
  $("above").replaceChildren(...RANKS.slice(Math.max(0, flagged - 4), flagged).map(thumbnail));
  $("below").replaceChildren(...RANKS.slice(flagged, flagged + 4).map(thumbnail));
  showCards();
}

// Bars are as tall as the root of their count, so that a few outliers show beside thousands.
function drawHistogram() {
  const edges = slider.flagged.filter((_, stop) => stop % STOPS_A_BAR === 0).with(0, RANKS.length);
  const counts = edges.slice(1).map((above, bar) => edges[bar] - above);
  for (const wafersInBar of counts) {
    const bar = Object.assign(element("div", ""), { title: count(wafersInBar, "wafer") });
    bar.style.height = `${100 * Math.sqrt(wafersInBar / Math.max(...counts))}%`;
    $("histogram").append(bar);
  }
  const [low, high] = [slider.thresholds[0], slider.thresholds.at(-1)];
  const middle = `Wafers by score${slider.isLog ? ", on a log scale" : ""}`;
  $("ticks").append(...[short(low), middle, short(high)].map((text) => element("span", "", text)));
}

function reset() {
  $("slider").value = slider.start;
  showThreshold();
}

$("slider").max = slider.thresholds.length - 1;
$("slider").oninput = $("heat").onchange = showThreshold;
$("reset").onclick = reset;
$("search").oninput = $("only-flagged").onchange = () => turnTo({});
$("show-wafers").onclick = $("chosen-lot").onclick = () => turnTo({ tab: "wafers", lot: null });
$("show-lots").onclick = () => turnTo({ tab: "lots", lot: null });
$("previous").onclick = () => turnTo({ page: view.page - 1 });
$("page").onchange = () => turnTo({ page: Math.floor($("page").value) - 1 });
$("next").onclick = () => turnTo({ page: view.page + 1 });
drawHistogram();
reset();
