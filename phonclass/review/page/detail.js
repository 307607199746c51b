// The selected suspect: what is doubted, its spectrogram and its boundaries.

// The boundary that the arrow keys move.
let activeEdge = "start";

function stretch(box, from, to) {
  const { start, end } = selected.excerpt;
  const position = (at) => clamp((at - start) / (end - start), 0, 1);
  box.style.left = percent(position(from));
  box.style.width = percent(position(to) - position(from));
  return box;
}

function timeAt(event) {
  const { left, width } = byId("picture").getBoundingClientRect();
  const { start, end } = selected.excerpt;
  return start + ((event.clientX - left) / width) * (end - start);
}

function shifts(suspect) {
  return EDGES.filter((edge) => suspect[`suggested_${edge}`] !== null)
    .map((edge) => `${edge} ${signed(suspect[`suggested_${edge}`] - suspect[edge])}`)
    .join(", ");
}

function verdict(suspect) {
  const bold = (text) => element("b", {}, text);
  const own = [bold(phone(suspect.reference)), ...(suspect.word ? [" in ", element("q", {}, suspect.word)] : [])];
  const other = bold(phone(suspect.label));
  const codes = (text) =>
    [...text].map((x) => `U+${x.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`).join(" ");
  return [...own, ...{
    label: [` (${chance(suspect.reference_posterior)}) sounds more like `, other, ` (${chance(suspect.posterior)})`],
    spelling: [" looks like a typing slip for ", other, element("small", {}, ` ${codes(suspect.reference)} for ${codes(suspect.label)}`)],
    boundary: [` may have a misplaced boundary: ${shifts(suspect)}`],
    rare: [" is too rare to judge. Check its spelling."],
  }[suspect.reason]];
}

function showDetail() {
  byId("detail").hidden = !selected;
  if (!selected) return;
  const { file, tier, start, end, excerpt } = selected;
  activeEdge = selected.suggested_start === null && selected.suggested_end !== null ? "end" : "start";
  byId("verdict").replaceChildren(...verdict(selected));
  byId("place").textContent =
    `${file}, ${tier && `${tier}, `}${time(start)} to ${time(end)}${excerpt ? " s" : ""}`;
  byId("player").hidden = byId("play").disabled = byId("play-context").disabled = !excerpt;
  byId("accept").disabled = !Object.keys(suggestion(selected)).length;
  byId("note").textContent = !excerpt
    ? "There is no audio for this interval."
    : end - excerpt.end > 0.01
      ? `Only the first ${(excerpt.end - start).toFixed(1)} s of this interval are on the page.`
      : "";
  if (excerpt) {
    byId("picture").src = `data:image/jpeg;base64,${excerpt.picture}`;
    byId("from").textContent = `${time(excerpt.start)} s`;
    byId("to").textContent = `${time(excerpt.end)} s`;
  }
  showDecision();
}

function showDecision() {
  if (!selected) return;
  const kind = decisionOf(selected)?.kind;
  for (const id of ["keep", "unsure"]) byId(id).ariaPressed = kind === id;
  byId("new-label").value = labelOf(selected);
  if (!selected.excerpt) return;
  const { start, end, excerpt } = selected;
  const mark = (from, to, label, className) => {
    const own = suspects.find((each) => isLike(each, selected) && each.start === from);
    const text = phone(own ? labelOf(own) : label);
    const box = element("div", { className, title: text }, element("span", {}, text));
    return stretch(box, moved(selected, from), moved(selected, to));
  };
  const others = excerpt.neighbours.filter(([from, to]) => from !== start || to !== end);
  const hints = EDGES.map((edge) => selected[`suggested_${edge}`]).filter((each) => each !== null);
  byId("tier").replaceChildren(
    ...others.map((each) => mark(...each, "neighbour")),
    mark(start, end, "", "suspect"),
    ...hints.map((at) => stretch(element("div", { className: "hint" }), at, at)),
  );
  for (const edge of EDGES) {
    const at = moved(selected, selected[edge]);
    const handle = stretch(byId(edge), at, at);
    Object.assign(handle, { hidden: !canMove(edge), title: `${edge}, ${time(at)} s` });
    handle.classList.toggle("active", edge === activeEdge);
  }
}
