// Showing what the address names, and turning the controls and keys into addresses.

let listed = []; // the last list that was shown, which Previous and Next go through
const scrolls = new Map();

const TABS = {
  excursions(passes) {
    listed = excursions.filter((each) => each.wafers.some(passes));
    if (!excursions.length) return [element("p.calm", wafers.length ? "No wafer or lot is flagged." : "No wafers yet.")];
    return paged(listed, "excursion", excursionCard, 12);
  },
  trends(passes) {
    const found = lots.filter((lot) => lot.wafers.some(passes));
    const products = largestFirst(Map.groupBy(found, (lot) => JSON.stringify([lot.family, lot.step])));
    return paged(products, "product", ([, own]) => element("section", trend(own), pareto(own)), 8);
  },
  lots(passes) {
    const isFlagged = flagTest();
    const flags = lots.map((lot) => lot.wafers.filter(isFlagged).length);
    listed = lots
      .filter((lot) => (!view.flagged || lot.defective || flags[lot.number]) && lot.wafers.some(passes))
      .sort((a, b) => b.defective - a.defective || flags[b.number] - flags[a.number] || b.score - a.score);
    return paged(listed, "lot", lotCard);
  },
  wafers(passes) {
    const isFlagged = flagTest();
    listed = ranked().filter((wafer) => (!view.flagged || isFlagged(wafer)) && passes(wafer));
    showThreshold();
    return paged(listed, "wafer", waferCard);
  },
};

function opened() {
  const [item, toView] = view.wafer
    ? [waferWith(view.wafer), waferView]
    : view.lot
      ? [lots.find((lot) => lotKey(lot) === view.lot), lotView]
      : [waferWith(view.excursion)?.excursion, excursionView];
  return [item ? toView(item) : element("p.warning", "This page does not hold what the address names.")];
}

function show() {
  readAddress();
  const tab = Object.hasOwn(TABS, view.tab) ? view.tab : "excursions";
  const isOpen = Boolean(view.wafer || view.lot || view.excursion);
  document.body.dataset.view = isOpen ? "detail" : tab;
  for (const name of Object.keys(TABS)) {
    Object.assign($(`tab-${name}`), { href: toTab(name), ariaCurrent: name === tab ? "page" : null });
  }
  for (const control of FILTERS.map($)) {
    if (control.type === "checkbox") control.checked = Boolean(view[control.id]);
    else if (control.value !== (view[control.id] ?? "")) control.value = view[control.id] ?? "";
  }
  $("clear").hidden = !FILTERS.some((name) => view[name]);
  $("clear").href = toTab(tab, Object.fromEntries(FILTERS.map((name) => [name, ""])));
  showTotals();
  $("view").replaceChildren(...(isOpen ? opened() : TABS[tab](filterTest())).filter(Boolean));
  showMarks();
}

// Typing and sliding replace the address, so that Back does not undo them one step at a time.
function change(changes) {
  history.replaceState(null, "", address({ page: "", ...changes }));
  show();
}

// The keys mark the card that has the focus, and else what is open.
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const chosen = (event.target.closest(".card, .excursion") ?? document.querySelector(".detail"))?.reviewed;
  const action = ACTIONS.find(([shortcut]) => shortcut === event.key.toLowerCase());
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const cards = [...document.querySelectorAll("#view .card, .excursion h2 a")];
  if (action && chosen) mark(chosen, action[2]);
  else if (by && document.querySelector(".detail") && !cards.includes(event.target)) $(by < 0 ? "previous" : "next")?.click();
  else if (by) cards[Math.max(cards.indexOf(event.target) + by, 0)]?.focus();
  else return;
  event.preventDefault();
}

for (const control of FILTERS.map($)) {
  control.oninput = () => change({ [control.id]: control.type === "checkbox" ? Number(control.checked) : control.value });
}
$("slider").max = slider.thresholds.length - 1;
$("slider").oninput = ({ target: { valueAsNumber: stop } }) =>
  change({ threshold: stop === slider.start ? "" : String(slider.thresholds[stop]) });
$("download").onclick = download;
addEventListener("keydown", onKey);
addEventListener("storage", () => {
  loadMarks();
  showMarks();
});

// The second click of a double click would land on whatever the first one opened.
let clicked;
function onClick(event) {
  if (event.detail > 1 && !clicked?.isConnected && !event.target.closest(".steps, .pager")) {
    event.preventDefault();
    event.stopPropagation();
  } else clicked = event.target;
}
addEventListener("click", onClick, true);

history.scrollRestoration = "manual";
addEventListener("hashchange", ({ oldURL, newURL }) => {
  scrolls.set(oldURL, scrollY);
  show();
  scrollTo(0, scrolls.get(newURL) ?? 0);
  scrolls.delete(newURL);
});
fillFilters();
loadMarks();
show();
