// The lanes of the chosen block, a warp to a row, and the chosen thread's variables.

const LANE_STATES = ["active", "waiting", "gone"];

function showLanes(run, { step, thread }, go) {
  const { blockSlots, blockThreads, blocks } = run.launchAt(step);
  const block = run.blockOf(step, thread);
  const dropped = run.steps[step].touches.filter((touch) => touch.is_dropped);
  const faulty = new Set(dropped.flatMap((touch) => touch.threads));
  const census = { active: 0, waiting: 0, gone: 0 };
  const lanes = Array.from({ length: blockThreads }, (_, within) => {
    const own = block * blockSlots + within;
    const state = run.laneState(step, own);
    census[state] += 1;
    return element("div", {
      className: `lane ${state} ${classes({ chosen: own === thread, faulty: faulty.has(own) })}`,
      title: `${run.threadName(step, own)}: ${state}`,
      onclick: () => go({ step, thread: own }),
    });
  });
  const box = byId("lanes");
  const height = Math.max(6, Math.min(14, Math.floor(81 / (blockSlots / 32)) - 1));
  box.style.setProperty("--lane-height", `${height}px`);
  box.replaceChildren(...lanes);
  reveal(box, lanes[thread % blockSlots].offsetTop, height);
  byId("census").replaceChildren(
    ...LANE_STATES.flatMap((state) => [element("i", { className: `lane ${state}` }), `${census[state]} ${state} `]),
  );
  const options = blocks.map(({ number }) => new Option(run.blockName(step, number), number, false, number === block));
  byId("blocks").replaceChildren(...options);
  byId("blocks").onchange = ({ target }) => go({ step, thread: target.value * blockSlots + (thread % blockSlots) });
}

function showVariables(run, { step, thread }) {
  const latest = run.latestStep(step, thread);
  const state = run.laneState(step, thread);
  let status = state;
  if (state === "waiting") status = latest === undefined ? "not started" : `waiting at ${placeName(run, latest)}`;
  byId("thread").replaceChildren(element("b", {}, run.threadName(step, thread)), `, ${status}`);
  const calls = latest === undefined || state === "gone" ? [] : run.stacks[run.steps[latest].stack];
  const rows = calls.toReversed().flatMap((call) => {
    const chips = call.variables.toReversed().map((variable) => variableChip(run, variable, step, thread));
    return calls.length > 1 ? [element("div", { className: "dim" }, `in ${call.function}`), ...chips] : chips;
  });
  byId("variables").replaceChildren(...rows);
}

function variableChip(run, variable, step, thread) {
  const { name } = run.variables[variable];
  const value = run.valueOf(variable, step, thread);
  if (value === UNSET) return element("span", { className: "unset" }, `${name} is unset`);
  if (value === UNKNOWN) {
    const title = "The compiler does not say where it keeps this value.";
    return element("span", { className: "unset", title }, `${name} = ?`);
  }
  const isActive = run.latestStep(step, thread) === step;
  const before = run.stepsOf(step, thread).findLast((each) => each < step);
  const isOld = before !== undefined && run.isInScope(variable, before);
  const written = isActive && !(isOld && run.valueOf(variable, before, thread) === value);
  return element("span", { className: classes({ written }) }, `${name} = ${value}`);
}
