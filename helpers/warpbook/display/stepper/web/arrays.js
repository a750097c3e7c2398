// Each array as a table in its own shape. Only the cells in view exist in the page.

const CELL_HEIGHT = 18;
const NARROWEST_CELL = 46;
const INDEX_WIDTH = 34;
const MAP_SIDE = 104;
const MOST_MAPPED_CELLS = 1 << 16;
const SPACE_ORDER = ["local", "shared", "global", "const"];

/** Rounded to `room` letters. */
function shorten(value, room) {
  const number = Number(value);
  if (value.length <= room || !Number.isFinite(number)) return value;
  for (let digits = room; digits > 0; digits -= 1) {
    const forms = [`${Number(number.toPrecision(digits))}`, number.toExponential(digits - 1)];
    const fitting = forms.map((form) => form.replace("e+", "e")).find((form) => form.length <= room);
    // A rounded integer must not pass for an exact one.
    if (fitting && /[.e]/.test(fitting)) return fitting;
  }
  return value;
}

class ArrayTable {
  constructor(run, array, onCell) {
    Object.assign(this, { run, array, onCell });
    this.heading = element("h2");
    this.sheet = element("div", { className: "sheet" });
    this.window = element("div", { className: "window", onscroll: () => this.drawCells() }, this.sheet);
    this.map = element("canvas", { title: "The whole array", onclick: (event) => this.followMap(event) });
    this.root = element("section", {}, this.heading, element("div", { className: "array" }, this.map, this.window));
  }

  show({ step, thread }, wanted) {
    const { run, array } = this;
    const touches = run.touchesOf(array, step, thread);
    const cellsWhere = (test) => new Set(touches.filter((each) => !each.is_dropped && test(each)).map((each) => each.cell));
    const marks = run.faults.flatMap((fault) => [fault.mark, fault.other]);
    this.contents = run.contents(array, step, thread);
    this.read = cellsWhere((each) => each.kind === "load");
    this.written = cellsWhere((each) => each.kind !== "load");
    this.own = cellsWhere((each) => each.thread === thread);
    this.faulty = new Set(marks.filter((mark) => mark?.step === step && this.holds(mark, step, thread)).map((mark) => mark.cell));
    this.showHeading(touches.filter((each) => each.is_dropped));
    this.layOut();
    this.drawMap();
    const focus = [wanted, ...this.faulty, ...this.own, ...this.written, ...this.read];
    this.scrollTo(focus.find((cell) => cell >= 0 && cell < array.cells));
    this.drawCells();
  }

  holds(mark, step, thread) {
    const { run, array } = this;
    return run.arrays[mark.array] === array && run.ownerOf(array, step, mark.thread) === run.ownerOf(array, step, thread);
  }

  showHeading(dropped) {
    const { name, space, element: type, shape } = this.array;
    const about = ` ${space} ${type}${shape.length ? `, ${shape.join(" × ")}` : ""} `;
    this.heading.replaceChildren(element("b", {}, name), element("span", { className: "dim" }, about));
    if (!dropped.length) return;
    const cells = [...new Set(dropped.map((each) => each.cell))].sort((a, b) => a - b);
    const names = [cells[0], cells.at(-1)].map((cell) => cellName(this.array, cell));
    const which = cells.length > 1 ? `${plural(cells.length, "element")}, from ${names.join(" to ")}` : names[0];
    this.heading.append(element("span", { className: "outside" }, `faulty access to ${which}`));
  }

  /** The last axis goes across. An array with one axis is folded to fit. */
  layOut() {
    const { shape, fields, cells } = this.array;
    const room = this.root.clientWidth - INDEX_WIDTH - 14;
    const fitting = Math.max(1, Math.floor(room / NARROWEST_CELL / fields.length));
    this.isFolded = shape.length < 2;
    const across = this.isFolded ? Math.min(2 ** Math.floor(Math.log2(fitting)), shape[0] ?? 1) : shape.at(-1);
    this.columns = Math.max(across, 1) * fields.length;
    this.rows = Math.ceil(cells / this.columns);
    this.cellWidth = Math.max(NARROWEST_CELL, Math.min(70, Math.floor(room / this.columns)));
    const isAllInView = this.rows <= 5 && across <= fitting;
    this.map.hidden = this.isFolded || isAllInView || cells > MOST_MAPPED_CELLS;
    this.sheet.style.width = `${INDEX_WIDTH + this.columns * this.cellWidth}px`;
    this.sheet.style.height = `${(this.rows + 1) * CELL_HEIGHT}px`;
  }

  scrollTo(cell) {
    if (cell === undefined) return;
    const box = this.window;
    reveal(box, Math.floor(cell / this.columns) * CELL_HEIGHT, 2 * CELL_HEIGHT);
    const left = (cell % this.columns) * this.cellWidth;
    const room = box.clientWidth - INDEX_WIDTH - this.cellWidth;
    if (left < box.scrollLeft || left > box.scrollLeft + room) box.scrollLeft = left - room / 2;
  }

  drawCells() {
    const { scrollTop, scrollLeft, clientWidth, clientHeight } = this.window;
    const { cellWidth, array } = this;
    const inView = (start, length, size, count) => {
      const first = Math.floor(start / size);
      return Array.from({ length: Math.max(0, Math.min(Math.ceil(length / size) + 1, count - first)) }, (_, at) => first + at);
    };
    const rows = inView(scrollTop, clientHeight, CELL_HEIGHT, this.rows);
    const columns = inView(scrollLeft, clientWidth, cellWidth, this.columns);
    const placed = (made, left, top, width) => {
      Object.assign(made.style, { left: `${left}px`, top: `${top}px`, width: `${width}px` });
      return made;
    };
    const index = (text) => element("div", { className: "index" }, text);
    const leftOf = (column) => INDEX_WIDTH + column * cellWidth;
    const parts = columns.map((column) => placed(index(this.columnName(column)), leftOf(column), scrollTop, cellWidth));
    for (const row of rows) {
      const top = (row + 1) * CELL_HEIGHT;
      parts.push(placed(index(this.rowName(row)), scrollLeft, top, INDEX_WIDTH));
      for (const column of columns) {
        const cell = row * this.columns + column;
        if (cell < array.cells) parts.push(placed(this.cellElement(cell), leftOf(column), top, cellWidth));
      }
    }
    this.sheet.replaceChildren(...parts, placed(index(""), scrollLeft, scrollTop, INDEX_WIDTH));
  }

  columnName(column) {
    const { fields, shape } = this.array;
    const number = shape.length ? Math.floor(column / fields.length) : "";
    return `${this.isFolded && this.rows > 1 ? "+" : ""}${number}${fields[column % fields.length]}`;
  }

  rowName(row) {
    if (this.isFolded) return this.rows > 1 ? (row * this.columns) / this.array.fields.length : "";
    return unravel(row, this.array.shape.slice(0, -1)).join(",");
  }

  cellElement(cell) {
    const { value } = this.contents(cell);
    const foreign = this.array.foreign.has(cell);
    const flags = { cell: true, unset: value === UNSET, foreign };
    for (const name of ["read", "written", "own", "faulty"]) flags[name] = this[name].has(cell);
    const warning = foreign ? ". A block that is not recorded writes it, at some time." : "";
    const title = `${cellName(this.array, cell)} = ${value}${warning}`;
    const text = shorten(value, Math.floor((this.cellWidth - 5) / 6.7));
    return element("div", { className: classes(flags), title, onclick: () => this.onCell(this.array, cell) }, text);
  }

  drawMap() {
    const { map, columns, rows } = this;
    if (map.hidden) return;
    const scale = MAP_SIDE / Math.max(columns, rows);
    Object.assign(map, { width: columns, height: rows });
    Object.assign(map.style, { width: `${Math.max(columns * scale, 12)}px`, height: `${Math.max(rows * scale, 12)}px` });
    const [pen, style] = [map.getContext("2d"), getComputedStyle(map)];
    const paint = (cells, colour) => {
      pen.fillStyle = style.getPropertyValue(colour);
      for (const cell of cells) pen.fillRect(cell % columns, Math.floor(cell / columns), 1, 1);
    };
    const all = Array.from({ length: this.array.cells }, (_, cell) => cell);
    paint(all.filter((cell) => ![UNSET, UNKNOWN].includes(this.contents(cell).value)), "--rule");
    paint(this.read, "--active");
    paint(this.written, "--waiting");
    paint(this.own, "--ink");
    paint(this.faulty, "--bad");
  }

  followMap({ offsetX, offsetY }) {
    const row = Math.floor((offsetY / this.map.clientHeight) * this.rows);
    this.scrollTo(row * this.columns + Math.floor((offsetX / this.map.clientWidth) * this.columns));
  }
}

class ArrayTables {
  constructor(run, onCell) {
    this.run = run;
    const rank = (array) => SPACE_ORDER.indexOf(array.space);
    const arrays = run.arrays.filter(isTable).sort((a, b) => rank(a) - rank(b) || a.name.localeCompare(b.name));
    this.tables = arrays.map((array) => new ArrayTable(run, array, onCell));
    byId("arrays").append(...this.tables.map((table) => table.root));
  }

  show(position) {
    const { run } = this;
    const { step, thread } = position;
    const latest = run.laneState(step, thread) === "gone" ? undefined : run.latestStep(step, thread);
    for (const table of this.tables) {
      const { launch, variable } = table.array;
      const isInScope = variable === null || (latest !== undefined && run.isInScope(variable, latest));
      table.root.hidden = launch !== run.steps[step].launch || !isInScope;
      const wanted = run.arrays[position.array] === table.array ? position.cell : undefined;
      if (!table.root.hidden) table.show(position, wanted);
    }
  }
}
