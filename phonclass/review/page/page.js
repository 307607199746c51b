// Labels and file names reach the document only as text nodes, never as markup.
const byId = (id) => document.getElementById(id);
const { total, nyquist, suspects } = JSON.parse(byId("data").textContent);
const headers = [...document.querySelectorAll("th")];
const collator = new Intl.Collator("en", { numeric: true });

let order = { key: "rank", sign: 1 };
let shown = [];
let selected;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const phone = (label) => label || "(background)";
const chance = (p) => (p > 0 && p < 0.001 ? p.toExponential(0) : p.toFixed(3));
const percent = (share) => `${100 * share}%`;
const time = (seconds) => seconds.toFixed(3);
const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
const formats = {
  rank: String, file: String, start: time, duration: time,
  reference: phone, reference_posterior: chance, label: phone, posterior: chance,
};

// The list

function makeRow(suspect) {
  const cells = headers.map(({ dataset: { key }, className }) => {
    const text = formats[key](suspect[key]);
    return element("td", { className: `${key} ${className}`, title: text }, text);
  });
  return element("tr", { tabIndex: -1, onfocus: () => select(suspect) }, ...cells);
}

function offerLabels(key) {
  const counts = new Map();
  for (const each of suspects) counts.set(each[key], (counts.get(each[key]) ?? 0) + 1);
  for (const label of [...counts.keys()].sort(compare)) {
    byId(key).add(new Option(`${phone(label)} (${counts.get(label)})`, label));
  }
}

function passes(suspect) {
  const fold = (text) => text.normalize().toLowerCase();
  const text = fold(byId("text").value.trim());
  // By position, since any value for "any" could also be a label.
  const exact = (key) => byId(key).selectedIndex === 0 || byId(key).value === suspect[key];
  return (
    [suspect.file, phone(suspect.reference), phone(suspect.label)]
      .some((each) => fold(each).includes(text)) &&
    exact("reference") &&
    exact("label") &&
    !(suspect.reference_posterior > byId("ceiling").valueAsNumber) // NaN when empty
  );
}

function refresh() {
  const { key, sign } = order;
  shown = suspects.filter(passes).sort((a, b) => sign * compare(a[key], b[key]) || a.rank - b.rank);
  byId("rows").replaceChildren(...shown.map((each) => each.row));
  byId("count").textContent = `${shown.length} of ${suspects.length} shown`;
  for (const header of headers) {
    header.ariaSort = header.dataset.key !== key ? null : sign > 0 ? "ascending" : "descending";
  }
  byId("list").scrollTop = 0;
  select(shown[0]);
}

// The selected suspect

function select(suspect) {
  if (suspect === selected) return;
  stop();
  // One row is a tab stop, so that Tab leaves the list in one step.
  if (selected) Object.assign(selected.row, { tabIndex: -1, ariaCurrent: null });
  selected = suspect;
  byId("detail").hidden = !suspect;
  if (!suspect) return;
  const { row, file, start, end, excerpt } = suspect;
  Object.assign(row, { tabIndex: 0, ariaCurrent: "true" });
  byId("verdict").replaceChildren(
    "Labelled ", element("b", {}, phone(suspect.reference)),
    suspect.label === suspect.reference ? "; the model also prefers " : "; the model suggests ",
    element("b", {}, phone(suspect.label)),
  );
  byId("place").textContent = `${file}, ${time(start)} to ${time(end)}${excerpt ? " s" : ""}`;
  byId("player").hidden = !excerpt;
  byId("note").textContent = !excerpt
    ? "There is no audio for this interval."
    : end - excerpt.end > 0.01
      ? `Only the first ${(excerpt.end - start).toFixed(1)} s of this interval are on the page.`
      : "";
  if (excerpt) draw(suspect);
}

function draw({ start, end, reference, excerpt }) {
  const position = (at) =>
    Math.min(Math.max((at - excerpt.start) / (excerpt.end - excerpt.start), 0), 1);
  const mark = (from, to, label, className) => {
    const box = element("div", { className, title: label }, element("span", {}, label));
    box.style.left = percent(position(from));
    box.style.width = `calc(${percent(position(to) - position(from))} - 1px)`;
    return box;
  };
  const others = excerpt.neighbours.filter(([from, to]) => from !== start || to !== end);
  byId("picture").src = `data:image/jpeg;base64,${excerpt.picture}`;
  byId("tier").replaceChildren(
    ...others.map((each) => mark(...each, "neighbour")),
    mark(start, end, phone(reference), "suspect"),
  );
  byId("from").textContent = `${time(excerpt.start)} s`;
  byId("to").textContent = `${time(excerpt.end)} s`;
}

// Sound. Web Audio starts and stops on a sample, which an <audio> element does not.

let audio;
let source;
let turn = 0;

function stop() {
  turn += 1;
  source?.stop();
}

async function play(inContext) {
  if (!selected?.excerpt) return;
  stop();
  const mine = turn;
  const { excerpt } = selected;
  const { start, end } = inContext ? excerpt : selected;
  const bytes = Uint8Array.from(atob(excerpt.sound), (each) => each.charCodeAt(0));
  try {
    audio ??= new AudioContext();
    const buffer = await audio.decodeAudioData(bytes.buffer);
    if (mine !== turn) return; // Another key was pressed during decoding.
    source = new AudioBufferSourceNode(audio, { buffer });
    source.connect(audio.destination);
    source.start(0, Math.max(start - excerpt.start, 0), Math.min(end, excerpt.end) - start);
  } catch (error) {
    byId("note").textContent = `This browser cannot play the excerpt: ${error.message}`;
  }
}

// Controls

byId("rows").onkeydown = (event) => {
  const move = (index) => () => shown[index]?.row.focus();
  const at = shown.indexOf(selected);
  const action = {
    ArrowUp: move(at - 1), ArrowDown: move(at + 1), Home: move(0), End: move(shown.length - 1),
    " ": () => play(false), Enter: () => play(true),
  }[event.key];
  if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
};
document.onkeydown = (event) => {
  if (event.key === "Escape") stop();
};
byId("play").onclick = () => play(false);
byId("play-context").onclick = () => play(true);
byId("filters").oninput = byId("reference").onchange = byId("label").onchange = refresh;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => {
  byId("filters").reset();
  refresh();
};
for (const header of headers) {
  header.onclick = () => {
    const { key } = header.dataset;
    order = { key, sign: key === order.key ? -order.sign : 1 };
    refresh();
  };
}

for (const suspect of suspects) {
  // Rounded, so that equal lengths tie.
  suspect.duration = Number((suspect.end - suspect.start).toFixed(6));
  suspect.row = makeRow(suspect);
}
for (let hertz = 0; hertz <= nyquist; hertz += 2000) {
  const tick = element("span", {}, `${hertz / 1000} kHz`);
  tick.style.bottom = percent(hertz / nyquist);
  byId("frequencies").append(tick);
}
byId("summary").textContent =
  `The ${suspects.length} least believable of ${total.toLocaleString("en")} labels.`;
offerLabels("reference");
offerLabels("label");
refresh();
selected?.row.focus({ preventScroll: true });
