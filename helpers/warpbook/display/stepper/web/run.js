// Answers questions about a replay, whose fields replay.py describes. "At" a step means after it.

const UNSET = "unset";
const UNKNOWN = "?";

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const [listsText, replayText] = (await new Response(stream).text()).split("\n");
  const lists = JSON.parse(listsText).map((list) => {
    let sum = 0;
    return list.map((item) => (typeof item === "number" ? (sum += item) : item));
  });
  return JSON.parse(replayText, (_, value) => (value?.list === undefined ? value : lists[value.list]));
}

/** Such as "3" or "(3, 1)", with as many coordinates as the shape uses. */
function spell(coordinates, shape) {
  const used = Math.max(shape.findLastIndex((length) => length > 1) + 1, 1);
  return used === 1 ? `${coordinates[0]}` : `(${coordinates.slice(0, used).join(", ")})`;
}

class Run {
  constructor(replay) {
    Object.assign(this, replay);
    for (const launch of this.launches) {
      launch.blockThreads = product(launch.block);
      launch.blockSlots = Math.ceil(launch.blockThreads / 32) * 32;
      launch.leaving = new Set(launch.leaving);
      launch.stepsOf = new Map();
    }
    for (const array of this.arrays) {
      array.first = new Map(array.first_cells?.map((cell, at) => [cell, array.first_values[at]]));
      array.foreign = new Set(array.foreign);
      array.cells = product(array.shape) * array.fields.length;
      array.writes = [];
    }
    this.steps.forEach((step, number) => {
      const { stepsOf } = this.launches[step.launch];
      for (const thread of step.threads) {
        if (!stepsOf.has(thread)) stepsOf.set(thread, []);
        stepsOf.get(thread).push(number);
      }
      for (const touch of step.touches) {
        if (touch.values) this.arrays[touch.array].writes.push({ step: number, touch });
      }
    });
  }

  launchAt(step) {
    return this.launches[this.steps[step].launch];
  }

  blockOf(step, thread) {
    return Math.floor(thread / this.launchAt(step).blockSlots);
  }

  blockName(step, number) {
    const launch = this.launchAt(step);
    return `block ${spell(launch.blocks.find((each) => each.number === number).index, launch.grid)}`;
  }

  threadName(step, thread) {
    const { block, blockSlots } = this.launchAt(step);
    const within = thread % blockSlots;
    const row = Math.floor(within / block[0]);
    return `thread ${spell([within % block[0], row % block[1], Math.floor(row / block[1])], block)}`;
  }

  /** All the steps that a thread of this step's launch takes. */
  stepsOf(step, thread) {
    return this.launchAt(step).stepsOf.get(thread) ?? [];
  }

  latestStep(step, thread) {
    return this.stepsOf(step, thread).findLast((each) => each <= step);
  }

  laneState(step, thread) {
    const latest = this.latestStep(step, thread);
    if (latest === step) return "active";
    const isDone = latest === this.stepsOf(step, thread).at(-1);
    return isDone && this.launchAt(step).leaving.has(thread) ? "gone" : "waiting";
  }

  isInScope(variable, step) {
    return this.stacks[this.steps[step].stack].some((call) => call.variables.includes(variable));
  }

  /** The thread's steps since the variable came into scope, and the one before; latest first. */
  lifeOf(variable, step, thread) {
    const own = this.stepsOf(step, thread).filter((each) => each <= step).reverse();
    if (this.variables[variable].is_parameter) return own;
    const outside = own.findIndex((each) => !this.isInScope(variable, each));
    return outside < 0 ? own : own.slice(0, outside + 1);
  }

  valueOf(variable, step, thread) {
    const { fixed, is_in_memory } = this.variables[variable];
    if (fixed !== null) return fixed;
    if (is_in_memory) return this.valueInMemory(variable, step, thread);
    for (const number of this.lifeOf(variable, step, thread)) {
      for (const change of this.steps[number].changes.toReversed()) {
        const at = change.variable === variable ? change.threads.indexOf(thread) : -1;
        if (at >= 0) return change.values[at];
      }
    }
    return UNSET;
  }

  valueInMemory(variable, step, thread) {
    const { launch } = this.steps[step];
    const array = this.arrays.find((each) => each.variable === variable && each.launch === launch);
    if (!array) return UNSET;
    if (isTable(array)) return "(below)";
    const contents = this.contents(array, step, thread);
    const values = array.fields.map((path, cell) => `${path} ${contents(cell).value}`.trim());
    return array.fields[0] ? `{${values.join(", ")}}` : values[0];
  }

  /** Whose copy of the array a thread sees. */
  ownerOf(array, step, thread) {
    return { shared: this.blockOf(step, thread), local: thread }[array.space] ?? 0;
  }

  /** A function from a cell to its value, with the step and thread that wrote it, if one did. */
  contents(array, step, thread) {
    const owner = this.ownerOf(array, step, thread);
    const since = array.variable === null ? 0 : this.lifeOf(array.variable, step, thread).at(-1);
    const written = new Map();
    for (const { step: at, touch } of array.writes) {
      if (at < since || at > step) continue;
      touch.cells.forEach((cell, entry) => {
        if (touch.owners[entry] !== owner) return;
        written.set(cell, { value: touch.values[entry], step: at, thread: touch.threads[entry] });
      });
    }
    const otherwise = array.first_cells ? UNKNOWN : UNSET;
    return (cell) => written.get(cell) ?? { value: array.first.get(cell) ?? otherwise };
  }

  /** The write that gave a cell its value, in this launch or an earlier one. Null if none did. */
  writerOf(array, cell, step, thread) {
    const found = this.contents(array, step, thread)(cell);
    if (found.step !== undefined) return found;
    if (array.earlier === null || found.value === UNKNOWN) return null;
    const before = this.writerOf(this.arrays[array.earlier], cell, step, thread);
    return before?.value === found.value ? before : null; // else the host has changed it since
  }

  /** What a step does to the copy of an array that a thread sees. */
  touchesOf(array, step, thread) {
    const owner = this.ownerOf(array, step, thread);
    const touches = this.steps[step].touches.filter((touch) => this.arrays[touch.array] === array);
    return touches.flatMap(({ kind, is_dropped, cells, threads, owners }) =>
      cells.flatMap((cell, entry) =>
        owners[entry] === owner ? [{ kind, is_dropped, cell, thread: threads[entry] }] : [],
      ),
    );
  }
}

/** Whether it is shown as a table, rather than among the variables. */
function isTable(array) {
  return array.space !== "local" || array.shape.length > 0 || array.cells > 8;
}

/** An element's indexes. The first takes whatever lies outside the array. */
function unravel(number, shape) {
  if (shape.length < 2) return [number];
  const outer = Math.floor(number / shape.at(-1));
  return [...unravel(outer, shape.slice(0, -1)), number - outer * shape.at(-1)];
}

function cellName(array, cell) {
  const number = Math.floor(cell / array.fields.length);
  const isInside = cell >= 0 && cell < array.cells;
  if (array.is_argument && !isInside) return `${array.name}[${number}]`;
  const path = isInside ? array.fields[cell % array.fields.length] : "";
  const indexes = array.shape.length || number ? unravel(number, array.shape) : [];
  const subscript = indexes.length ? `[${indexes.join(array.is_argument ? ", " : "][")}]` : "";
  return array.name + subscript + path;
}
