// A decision is {kind}, and for the kind "change" any of label, start and end.

const MOST_UNDONE = 500;
const SHORTEST = 0.005;

const decisionOf = (suspect) => state.decisions[suspect.rank];
const labelOf = (suspect) => decisionOf(suspect)?.label ?? suspect.reference;
const isLike = (a, b) => a.file === b.file && a.tier === b.tier;
const isAt = (a, b) => Math.abs(a - b) < 0.0011;

// Where a boundary is now. Two suspects may share it, and either may have moved it.
function moved(suspect, was) {
  for (const other of suspects) {
    const decision = isLike(other, suspect) && decisionOf(other);
    const edge = decision && EDGES.find((each) => each in decision && isAt(other[each], was));
    if (edge) return decision[edge];
  }
  return was;
}

// From and to where an edge may go: it stays on the picture, and passes no other boundary.
function room(suspect, edge) {
  const { excerpt } = suspect;
  const was = suspect[edge];
  const times = [suspect.start, suspect.end, ...excerpt.neighbours.flatMap((x) => x.slice(0, 2))];
  const others = times.filter((each) => !isAt(each, was));
  const bounds = (side) => others.filter(side).map((each) => moved(suspect, each));
  return [
    Math.max(excerpt.start, ...bounds((each) => each < was)) + SHORTEST,
    Math.min(excerpt.end, ...bounds((each) => each > was)) - SHORTEST,
  ];
}

// Changes with the same `run` in a row, such as those of one drag, are undone together.
function decide(changes, run) {
  if (!run || state.undo.at(-1)?.run !== run) {
    state.undo.push({ rank: selected.rank, run, before: {} });
    state.undo.splice(0, state.undo.length - MOST_UNDONE);
  }
  const { before } = state.undo.at(-1);
  for (const [rank, decision] of Object.entries(changes)) {
    if (!(rank in before)) before[rank] = state.decisions[rank] ?? null;
    state.decisions[rank] = decision;
  }
  showDecisions();
}

function change(fields, run) {
  const changes = { [selected.rank]: { ...decisionOf(selected), ...fields, kind: "change" } };
  for (const other of suspects.filter((each) => each !== selected && isLike(each, selected))) {
    for (const own of EDGES.filter((each) => each in fields)) {
      const edge = EDGES.find((each) => isAt(other[each], selected[own]));
      if (edge && edge in (decisionOf(other) ?? {})) {
        changes[other.rank] = { ...decisionOf(other), [edge]: fields[own] };
      }
    }
  }
  const own = changes[selected.rank];
  if (own.label === selected.reference) delete own.label;
  for (const edge of EDGES) if (Math.abs(own[edge] - selected[edge]) < 0.0005) delete own[edge];
  if (Object.keys(own).length === 1) own.kind = "keep";
  decide(changes, run);
}

const placed = (edge, to) => Number(clamp(to, ...room(selected, edge)).toFixed(3));
const canMove = (edge) => Boolean(selected?.excerpt) && selected[edge] <= selected.excerpt.end + 0.01;

function moveEdge(edge, to, run) {
  if (canMove(edge)) change({ [edge]: placed(edge, to) }, run);
}

function suggestion(suspect) {
  if (suspect.reason === "rare") return {};
  if (suspect.reason !== "boundary") return { label: suspect.label };
  const edges = EDGES.filter((edge) => suspect[`suggested_${edge}`] !== null && canMove(edge));
  return Object.fromEntries(edges.map((edge) => [edge, placed(edge, suspect[`suggested_${edge}`])]));
}

function undo() {
  const last = state.undo.pop();
  if (!last) return;
  Object.assign(state.decisions, last.before);
  if (state.undo.length) delete state.undo.at(-1).run;
  reveal(suspects[last.rank - 1]);
  showDecisions();
}

function describe(suspect) {
  const decision = decisionOf(suspect);
  if (decision?.kind !== "change") return decision?.kind ?? "";
  const edges = EDGES.filter((edge) => edge in decision);
  return [
    ...("label" in decision ? [`→ ${decision.label}`] : []),
    ...edges.map((edge) => `${edge} ${signed(decision[edge] - suspect[edge])}`),
  ].join(", ");
}

// The table that `phonclass apply` reads.

function labelFolder() {
  if (location.protocol !== "file:" || /^(~|\/|[a-z]:)/i.test(audit.folder)) return audit.folder;
  const url = new URL(`${audit.folder.split("/").map(encodeURIComponent).join("/")}/`, location.href);
  const path = decodeURIComponent(url.pathname).replace(/^\/([a-z]:)/i, "$1");
  return url.host ? `//${url.host}${path}` : path;
}

function cell(value) {
  if (typeof value === "number") return String(value);
  // A spreadsheet must not take a label for a formula.
  const text = /^'*[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /[",\n\r]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function record(suspect) {
  const decision = decisionOf(suspect);
  const { file, recording, tier, unit, row: [start, end, label] } = suspect.stored;
  // A file that counts samples or HTK's ticks has whole numbers.
  const stored = (edge, was) =>
    edge in decision
      ? Number((was + (decision[edge] - suspect[edge]) * unit).toFixed(unit > 1 ? 0 : 6))
      : "";
  return {
    decision: decision.kind, label_file: file, word: suspect.word,
    old_label: label, new_label: decision.label ?? "",
    old_start: start, new_start: stored("start", start), old_end: end, new_end: stored("end", end),
    tier, recording, audio_file: suspect.file, others: audit.others, folder: labelFolder(),
  };
}

function save() {
  const records = suspects.filter(decisionOf).map(record);
  if (!records.length) return;
  const rows = [Object.keys(records[0]), ...records.map(Object.values)];
  // The byte-order mark tells a spreadsheet that this is UTF-8.
  const text = `\ufeff${rows.map((row) => row.map(cell).join(",")).join("\r\n")}\r\n`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: "corrections.csv" }).click();
  byId("note").textContent = "Saved. Next, run: phonclass apply corrections.csv -o corrected";
}
