// Small helpers. All text enters the page through `element` or `textContent`, never as HTML.

const byId = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** The names whose flags are set, for `className`. */
function classes(flags) {
  return Object.keys(flags).filter((name) => flags[name]).join(" ");
}

function plural(count, noun) {
  return count === 1 ? `1 ${noun}` : `${count.toLocaleString("en")} ${noun}s`;
}

const product = (numbers) => numbers.reduce((a, b) => a * b, 1);

/** Scrolls the box alone, where scrollIntoView would move the notebook too. */
function reveal(box, top, height, margin = 0) {
  const isInView = top - margin >= box.scrollTop && top + height + margin <= box.scrollTop + box.clientHeight;
  if (!isInView) box.scrollTop = top - (box.clientHeight - height) / 2;
}
