// Labels and file names reach the document only as text nodes, never as markup.
const byId = (id) => document.getElementById(id);
const audit = JSON.parse(byId("data").textContent);
const { suspects } = audit;
const collator = new Intl.Collator("en", { numeric: true });

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const phone = (label) => label || "(background)";
const chance = (p) => (p < 0.005 ? "<1%" : p > 0.995 ? ">99%" : `${Math.round(100 * p)}%`);
const percent = (share) => `${100 * share}%`;
const time = (seconds) => seconds.toFixed(3);
const milliseconds = (seconds) => `${Math.round(1000 * seconds)}`;
const signed = (seconds) => `${seconds < 0 ? "−" : "+"}${milliseconds(Math.abs(seconds))} ms`;
const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const EDGES = ["start", "end"];

// All that a reload brings back. A decision is kept under its suspect's rank.
const state = { decisions: {}, undo: [], rank: 1, order: { key: "rank", sign: 1 }, filters: {} };
const STORE = `phonclass ${audit.id}`;
let selected;

function withStore(use) {
  try {
    use(localStorage);
  } catch {
    byId("unstored").hidden = false;
  }
}

const remember = () => withStore((store) => store.setItem(STORE, JSON.stringify(state)));
const recall = () => withStore((store) => Object.assign(state, JSON.parse(store.getItem(STORE))));
