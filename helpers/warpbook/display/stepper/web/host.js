// Fits the page to the notebook that holds it, if one does: its theme, its height and its keys.

const THEME_CHECK_MILLISECONDS = 500;

/** A frame inherits the colour of the notebook's text, which is light in any dark theme. */
function isDark() {
  if (!window.frameElement) return matchMedia("(prefers-color-scheme: dark)").matches;
  const [red, green, blue] = parent.getComputedStyle(frameElement).color.match(/[\d.]+/g) ?? [];
  return Number(red) + Number(green) + Number(blue) > 3 * 128;
}

function fitHost(redraw) {
  const followTheme = () => {
    const { classList } = document.documentElement;
    if (classList.contains("dark") === isDark()) return;
    classList.toggle("dark");
    redraw();
  };
  followTheme();
  setInterval(followTheme, THEME_CHECK_MILLISECONDS); // no event tells of a change of theme
  let width = 0;
  const fit = () => {
    const main = byId("stepper");
    if (main.offsetWidth !== width) {
      width = main.offsetWidth;
      redraw();
    }
    // It never shrinks, so that the notebook does not jump about from step to step.
    if (window.frameElement?.offsetHeight <= main.offsetHeight) frameElement.style.height = `${main.offsetHeight + 1}px`;
  };
  fit();
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(byId("stepper"));
  window.frameElement?.nextElementSibling?.remove(); // the words for where scripts do not run
}

function leaveFrame() {
  window.frameElement?.parentElement.closest("[tabindex]")?.focus({ preventScroll: true });
}
