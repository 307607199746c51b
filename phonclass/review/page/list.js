// The list: its rows, filters and order.

const headers = [...document.querySelectorAll("th")];
const FILTERS = ["text", "reason", "reference", "status"];
const formats = { start: time, duration: milliseconds, reference: phone, reference_posterior: chance };
let shown = [];

const valueOf = (suspect, key) => (key === "decision" ? describe(suspect) : suspect[key]);

function makeRow(suspect) {
  const cells = headers.map(({ dataset: { key }, className }) => {
    const text = (formats[key] ?? String)(valueOf(suspect, key));
    // A long name is cut at its start, since its end tells the files apart.
    const content = key === "file" ? element("bdi", {}, text) : text;
    return element("td", { className: `${key} ${className}`, title: text }, content);
  });
  return element("tr", { tabIndex: -1, onfocus: () => select(suspect) }, ...cells);
}

function matching(typed) {
  const fold = (text) => text.normalize().toLowerCase();
  const text = typed.trim().normalize();
  const isLabel = (each) => each.reference === text || (each.reason !== "boundary" && each.label === text);
  // A phone's symbol is in many names, so it finds the phone alone.
  if (audit.labels.includes(text) || [...text].length === 1) return isLabel;
  return (each) => isLabel(each) || [each.file, each.word].some((x) => fold(x).includes(fold(text)));
}

function refresh() {
  const { key, sign } = state.order;
  const { text = "", reason, reference, status } = state.filters;
  const hasStatus = (each) => !status || status === (decisionOf(each)?.kind ?? "open");
  shown = suspects
    .filter(matching(text))
    .filter((each) => (!reason || each.reason === reason) && hasStatus(each))
    .filter((each) => !reference || each.reference === reference)
    .sort((a, b) => sign * compare(valueOf(a, key), valueOf(b, key)) || a.rank - b.rank);
  byId("rows").replaceChildren(...shown.map((each) => each.row));
  byId("count").textContent = `${shown.length} of ${suspects.length} shown`;
  for (const header of headers) {
    header.ariaSort = header.dataset.key !== key ? null : sign > 0 ? "ascending" : "descending";
  }
  // The chosen row comes back when a filter that hid it is cleared.
  show(shown.find((each) => each.rank === state.rank) ?? shown[0]);
  remember();
}

function show(suspect) {
  suspect?.row.scrollIntoView({ block: "nearest" });
  if (suspect === selected) return;
  stop();
  // One row is a tab stop, so that Tab leaves the list in one step.
  if (selected) Object.assign(selected.row, { tabIndex: -1, ariaCurrent: null });
  selected = suspect;
  if (suspect) Object.assign(suspect.row, { tabIndex: 0, ariaCurrent: "true" });
  showDetail();
}

function select(suspect) {
  if (!suspect) return;
  state.rank = suspect.rank;
  show(suspect);
  suspect.row.focus({ preventScroll: true });
  remember();
}

const step = (by) => select(shown[shown.indexOf(selected) + by]);

function setFilters(filters) {
  state.filters = filters;
  for (const id of FILTERS) byId(id).value = filters[id] ?? "";
  refresh();
}

function reveal(suspect) {
  if (!shown.includes(suspect)) setFilters({});
  select(suspect);
}

function showDecisions() {
  for (const suspect of suspects) {
    const text = describe(suspect);
    Object.assign(suspect.row.querySelector(".decision"), { textContent: text, title: text });
    suspect.row.dataset.decision = decisionOf(suspect)?.kind ?? "";
  }
  const judged = suspects.filter(decisionOf).length;
  byId("judged").textContent = `${judged} of ${suspects.length} judged`;
  byId("save").disabled = !judged;
  byId("undo").disabled = !state.undo.length;
  showDecision();
  remember();
}
