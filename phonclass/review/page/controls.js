// Buttons, keys and the pointer; then the first drawing.

const andNext = (act) => () => {
  if (!selected) return;
  act();
  step(1);
};
const keep = andNext(() => decide({ [selected.rank]: { kind: "keep" } }));
const unsure = andNext(() => decide({ [selected.rank]: { kind: "unsure" } }));
const accept = () => byId("accept").disabled || andNext(() => change(suggestion(selected)))();

function chooseEdge(edge) {
  activeEdge = edge;
  showDecision();
}

function nudge(seconds) {
  if (!selected) return;
  const from = moved(selected, selected[activeEdge]);
  moveEdge(activeEdge, from + seconds, `keys ${selected.rank} ${activeEdge}`);
}

function editLabel() {
  byId("new-label").focus();
  byId("new-label").select();
}

function takeLabel() {
  const label = byId("new-label").value.trim().normalize();
  if (selected && label && label !== labelOf(selected)) change({ label });
  else showDecision();
}

const MOVING = {
  ArrowUp: () => step(-1), ArrowDown: () => step(1), Escape: stop,
};
const KEYS = {
  ...MOVING,
  Home: () => select(shown[0]), End: () => select(shown.at(-1)),
  " ": playInterval, Enter: playContext,
  ArrowLeft: (event) => nudge(event.shiftKey ? -0.001 : -0.005),
  ArrowRight: (event) => nudge(event.shiftKey ? 0.001 : 0.005),
  s: () => chooseEdge("start"), e: () => chooseEdge("end"),
  k: keep, a: accept, u: unsure, l: editLabel, z: undo,
};

// Whether the control that has the focus was reached by Tab, and so keeps its own keys.
let tabbed = false;
document.onpointerdown = () => (tabbed = false);

function keysFor({ target, key }) {
  if (target === byId("new-label")) {
    const leave = () => select(selected);
    return { Enter: leave, Escape: () => (showDecision(), leave()) };
  }
  if (target.matches("input")) return { ...MOVING, Enter: () => select(selected) };
  if (tabbed && target.matches("select, summary")) return {};
  return tabbed && target.matches("button") && [" ", "Enter"].includes(key) ? {} : KEYS;
}

document.onkeydown = (event) => {
  if (event.key === "Tab") tabbed = true;
  const key = event.key?.length === 1 ? event.key.toLowerCase() : event.key;
  const action = keysFor(event)[key];
  const modified = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
  if (!action || modified || event.isComposing) return;
  event.preventDefault();
  action(event);
};

const BUTTONS = { play: playInterval, "play-context": playContext, keep, accept, unsure, undo, save };
for (const [id, act] of Object.entries(BUTTONS)) byId(id).onclick = act;
byId("new-label").onchange = takeLabel;
byId("clear").onclick = () => setFilters({});
byId("filters").onsubmit = (event) => event.preventDefault();
byId("filters").oninput = byId("filters").onchange = () => {
  const filters = Object.fromEntries(FILTERS.map((id) => [id, byId(id).value]));
  if (FILTERS.some((id) => filters[id] !== (state.filters[id] ?? ""))) setFilters(filters);
};
for (const header of headers) {
  header.onclick = () => {
    const { key } = header.dataset;
    state.order = { key, sign: key === state.order.key ? -state.order.sign : 1 };
    refresh();
  };
}

// As in Praat, a click on a label plays it. One on the spectrogram plays from there.
byId("plot").onclick = (event) => {
  if (event.target.closest(".handle")) return;
  const at = timeAt(event);
  const spans = selected.excerpt.neighbours.map((x) => x.slice(0, 2).map((t) => moved(selected, t)));
  const labelled = event.target.matches("span") && spans.find(([from, to]) => from <= at && at < to);
  play(...(labelled || [at, Infinity]));
};
for (const edge of EDGES) {
  const handle = byId(edge);
  handle.onpointerdown = (down) => {
    const grip = moved(selected, selected[edge]) - timeAt(down);
    handle.setPointerCapture(down.pointerId);
    handle.onpointermove = (event) => {
      if (event.clientX !== down.clientX) moveEdge(edge, timeAt(event) + grip, `drag ${down.timeStamp}`);
    };
    chooseEdge(edge);
  };
  handle.onlostpointercapture = () => (handle.onpointermove = null);
}

// Another tab with the same page must not write over this one's decisions, nor this one over its.
window.onstorage = ({ key, newValue }) => {
  const theirs = key === STORE && JSON.parse(newValue);
  if (!theirs || JSON.stringify(theirs.decisions) === JSON.stringify(state.decisions)) return;
  Object.assign(state, { decisions: theirs.decisions, undo: theirs.undo });
  showDecisions();
};

recall();
for (const suspect of suspects) {
  // Rounded, so that equal lengths tie.
  suspect.duration = Number((suspect.end - suspect.start).toFixed(6));
  suspect.suggestion = {
    label: phone(suspect.label), spelling: `${suspect.label} (slip)`, boundary: shifts(suspect), rare: "too rare",
  }[suspect.reason];
  suspect.row = makeRow(suspect);
}
for (let hertz = 0; hertz <= audit.nyquist; hertz += 2000) {
  const tick = element("span", {}, `${hertz / 1000} kHz`);
  tick.style.bottom = percent(hertz / audit.nyquist);
  byId("frequencies").append(tick);
}
for (const label of [...new Set(suspects.map((each) => each.reference))].sort(compare)) {
  const count = suspects.filter((each) => each.reference === label).length;
  byId("reference").add(new Option(`${label} (${count})`, label));
}
byId("labels").append(...audit.labels.sort(compare).map((label) => new Option(label)));
const listed = suspects.filter((each) => each.reason !== "rare").length;
const number = (count) => count.toLocaleString("en");
byId("title").textContent = `Audit of ${audit.corpus}`;
byId("summary").textContent =
  `${number(audit.doubtful)} of ${number(audit.total)} labels are in doubt` +
  (listed < audit.doubtful ? `; these are the worst ${number(listed)}.` : ".");
setFilters(state.filters);
showDecisions();
selected?.row.focus({ preventScroll: true });
