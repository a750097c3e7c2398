// The source with its line marked, and a sentence on what that line did.

const VERBS = { load: "read", store: "wrote", atomic: "atomically updated" };
const MOST_ACCESSES_TOLD = 4;

function showSource(run, { step, thread }) {
  const { file, line } = run.steps[step];
  const box = byId("source");
  if (box.dataset.file !== `${file}`) {
    box.dataset.file = file;
    const { lines } = run.files[file];
    const rows = lines.slice(0, lines.findLastIndex((text) => text) + 1);
    box.replaceChildren(...rows.map((text, at) => element("div", {}, element("span", {}, at + 1), text)));
  }
  const lineOf = (number) => (run.steps[number]?.file === file ? run.steps[number].line : 0);
  const faulty = run.faults.flatMap((fault) => [fault.mark, fault.other]).map((mark) => lineOf(mark?.step));
  const parked = run.laneState(step, thread) === "waiting" && lineOf(run.latestStep(step, thread));
  [...box.children].forEach((row, at) => {
    row.className = classes({ current: at + 1 === line, parked: at + 1 === parked, faulty: faulty.includes(at + 1) });
  });
  const current = box.children[line - 1];
  if (current) reveal(box, current.offsetTop, current.offsetHeight, 17);
  byId("happened").textContent = whatHappened(run, step, thread).join(" ");
}

function placeName(run, step) {
  const { file, line } = run.steps[step];
  return file ? `line ${line} of ${run.files[file].name}` : `line ${line}`;
}

function whatHappened(run, step, thread) {
  const { threads, barrier, collective, launch } = run.steps[step];
  const block = run.blockOf(step, thread);
  const count = threads.filter((each) => run.blockOf(step, each) === block).length;
  const sentences = [];
  if (run.launches.length > 1) {
    sentences.push(`Launch ${launch + 1} of ${run.launches.length}, ${run.launchAt(step).kernel}.`);
  }
  let did = `ran ${placeName(run, step)}`;
  if (barrier) did += `, and passed the ${barrier}`;
  else if (collective) did += `, with a warp's ${collective}`;
  sentences.push(count ? `${plural(count, "thread")} ${did}.` : `Threads of other blocks ${did}.`);
  const accesses = ownAccesses(run, step, thread);
  if (accesses.length) {
    const more = accesses.length > MOST_ACCESSES_TOLD ? ", and more" : "";
    const name = run.threadName(step, thread).replace("t", "T");
    sentences.push(`${name} ${accesses.slice(0, MOST_ACCESSES_TOLD).join(", ")}${more}.`);
  }
  if (step === run.steps.length - 1) {
    sentences.push(run.is_cut_short ? "The record is cut short here." : "This is the last step.");
  }
  return sentences;
}

function ownAccesses(run, step, thread) {
  return run.steps[step].touches.flatMap(({ array: number, kind, is_dropped, threads, owners, cells }) => {
    const array = run.arrays[number];
    const first = threads.indexOf(thread);
    if (first < 0 || !(isTable(array) || is_dropped)) return [];
    const last = threads.lastIndexOf(thread);
    let text = `${VERBS[kind]} ${cellName(array, cells[first])}`;
    if (last > first) text += ` to ${cellName(array, cells[last])}`;
    if (owners[first] !== run.ownerOf(array, step, thread)) text += ` of block ${owners[first]}`;
    return [is_dropped ? `${text} (a fault)` : text];
  });
}
