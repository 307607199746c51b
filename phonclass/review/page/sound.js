// Web Audio starts and stops on a sample, which an <audio> element does not.

let audio;
let source;
let turn = 0;

function stop() {
  turn += 1;
  source?.stop();
  byId("cursor").hidden = byId("playing").hidden = true;
}

async function play(from, to) {
  if (!selected?.excerpt) return;
  stop();
  const mine = turn;
  const { excerpt } = selected;
  const [start, end] = [from, to].map((each) => clamp(each, excerpt.start, excerpt.end));
  const bytes = Uint8Array.from(atob(excerpt.sound), (each) => each.charCodeAt(0));
  try {
    audio ??= new AudioContext();
    const buffer = await audio.decodeAudioData(bytes.buffer);
    if (mine !== turn) return; // Another key was pressed during decoding.
    source = new AudioBufferSourceNode(audio, { buffer });
    source.connect(audio.destination);
    source.onended = () => mine === turn && stop();
    source.start(0, start - excerpt.start, end - start);
    follow(start, end, audio.currentTime, mine);
  } catch (error) {
    byId("note").textContent = `This browser cannot play the excerpt: ${error.message}`;
  }
}

function follow(start, end, began, mine) {
  if (mine !== turn) return;
  const now = Math.min(start + audio.currentTime - began, end);
  stretch(byId("playing"), start, end).hidden = false;
  stretch(byId("cursor"), now, now).hidden = false;
  requestAnimationFrame(() => follow(start, end, began, mine));
}

const playInterval = () => selected && play(...EDGES.map((edge) => moved(selected, selected[edge])));
const playContext = () => play(-Infinity, Infinity);
