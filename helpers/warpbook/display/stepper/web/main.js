// The position in the replay, and the buttons and keys that move it.

class Stepper {
  constructor(run) {
    this.run = run;
    this.position = run.opening;
    this.marks = run.faults.flatMap((fault) => fault.mark ?? []);
    this.tables = new ArrayTables(run, (array, cell) => this.toWriter(array, cell));
    this.showFixedParts();
    this.listen();
  }

  go(position) {
    if (!position) return;
    const { run } = this;
    const { step } = position;
    this.position = position;
    showSource(run, position);
    showLanes(run, position, (to) => this.go(to));
    showVariables(run, position);
    this.tables.show(position);
    byId("slider").value = step;
    byId("position").textContent = `${step + 1} of ${run.steps.length}${run.is_cut_short ? "+" : ""}`;
    byId("answer").textContent = "";
  }

  /** That step, with the same thread if its launch is the same. */
  at(step) {
    const { steps } = this.run;
    const isSameLaunch = steps[step].launch === steps[this.position.step].launch;
    return { step, thread: isSameLaunch ? this.position.thread : steps[step].threads[0] };
  }

  /** The nearest position in a direction that passes a test; else the end that lies that way. */
  seek(direction, test) {
    const last = this.run.steps.length - 1;
    let { step } = this.position;
    do step = Math.min(Math.max(step + direction, 0), last);
    while (step > 0 && step < last && !test(this.at(step)));
    return this.at(step);
  }

  isInBlock({ step, thread }) {
    const { run } = this;
    return run.steps[step].threads.some((each) => run.blockOf(step, each) === run.blockOf(step, thread));
  }

  byLine(direction) {
    this.go(this.seek(direction, (position) => this.isInBlock(position)));
  }

  overCalls(direction) {
    const depth = ({ step }) => this.run.stacks[this.run.steps[step].stack].length;
    this.go(this.seek(direction, (at) => depth(at) <= depth(this.position) && this.isInBlock(at)));
  }

  byOwnLine(direction) {
    const { step, thread } = this.position;
    const own = this.run.stepsOf(step, thread);
    const next = direction > 0 ? own.find((each) => each > step) : own.findLast((each) => each < step);
    if (next !== undefined) this.go({ step: next, thread });
  }

  byBarrier(direction) {
    const markAt = ({ step }) => this.marks.find((mark) => mark.step === step);
    const found = this.seek(direction, (at) => markAt(at) || (this.run.steps[at.step].barrier && this.isInBlock(at)));
    this.go(markAt(found) ?? found);
  }

  byThread(direction) {
    const { step, thread } = this.position;
    const { blockSlots, blockThreads } = this.run.launchAt(step);
    const within = (thread % blockSlots) + direction;
    if (within >= 0 && within < blockThreads) this.go({ step, thread: thread + direction });
  }

  toFault() {
    this.go(this.marks[(this.marks.indexOf(this.position) + 1) % this.marks.length]);
  }

  toWriter(array, cell) {
    const { run } = this;
    const { step, thread } = this.position;
    const name = cellName(array, cell);
    const writer = run.writerOf(array, cell, step, thread);
    let answer = `No recorded step up to here gave ${name} its value.`;
    if (writer) {
      const written = run.steps[writer.step].touches.map((touch) => touch.array);
      this.go({ ...writer, cell, array: written.find((number) => run.arrays[number] === array) });
      answer = `At this step ${run.threadName(writer.step, writer.thread)} made ${name} = ${writer.value}.`;
    }
    if (array.foreign.has(cell)) answer += " A block that is not recorded writes it, at some time.";
    byId("answer").textContent = answer;
  }

  showFixedParts() {
    const { title, faults, notes, order, printed, steps } = this.run;
    const link = (mark, text) => (mark ? [" ", element("button", { onclick: () => this.go(mark) }, text)] : []);
    const [first, ...others] = faults.map(({ text, remark, mark, other }) => {
      const links = other ? [...link(other, "first access"), ...link(mark, "second access")] : link(mark, "go there");
      return element("p", { className: "fault" }, `${text} `, element("i", {}, remark), ...links);
    });
    document.title = byId("title").textContent = title;
    if (first) byId("faults").append(first);
    if (others.length) {
      byId("faults").append(element("details", {}, element("summary", {}, plural(others.length, "more finding")), ...others));
    }
    byId("notes").textContent = notes.join(" ");
    byId("order").textContent = order;
    byId("printed").hidden = !printed;
    byId("printed").lastChild.textContent = printed;
    byId("slider").max = steps.length - 1;
    byId("to-fault").disabled = !this.marks.length;
  }

  listen() {
    const keys = {
      ArrowLeft: () => this.byLine(-1),
      ArrowRight: () => this.byLine(1),
      "Shift+ArrowLeft": () => this.byOwnLine(-1),
      "Shift+ArrowRight": () => this.byOwnLine(1),
      ArrowUp: () => this.byThread(-1),
      ArrowDown: () => this.byThread(1),
      o: () => this.overCalls(1),
      "Shift+o": () => this.overCalls(-1),
      b: () => this.byBarrier(1),
      "Shift+b": () => this.byBarrier(-1),
      f: () => this.toFault(),
      Home: () => this.go(this.at(0)),
      End: () => this.go(this.at(this.run.steps.length - 1)),
      Escape: leaveFrame,
    };
    byId("line-back").onclick = keys.ArrowLeft;
    byId("line-on").onclick = keys.ArrowRight;
    byId("over-back").onclick = keys["Shift+o"];
    byId("over-on").onclick = keys.o;
    byId("barrier-back").onclick = keys["Shift+b"];
    byId("barrier-on").onclick = keys.b;
    byId("to-fault").onclick = keys.f;
    byId("slider").oninput = ({ target }) => this.go(this.at(Number(target.value)));
    addEventListener("keydown", (event) => {
      const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
      const action = keys[event.shiftKey ? `Shift+${key}` : key];
      const isForList = event.target === byId("blocks") && ["ArrowUp", "ArrowDown"].includes(key);
      if (!action || isForList || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
  }
}

unpack(byId("replay").textContent).then((replay) => {
  const stepper = new Stepper(new Run(replay));
  fitHost(() => stepper.go(stepper.position));
});
