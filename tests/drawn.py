"""What a figure holds, read from the things that are drawn in it."""

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

PANE, DESK_HEIGHT = 600, 380


def words(picture):
    return [text.get_text().replace("\n", " ") for text in picture.figure.axes[0].texts]


def says(picture, phrase):
    return any(phrase in text for text in words(picture))


def layers(picture, state):
    """The shapes that show a state, by element. The key's sample goes by "in the key"."""
    shapes = picture.figure.findobj(lambda each: (each.get_gid() or "").startswith(f"{state} "))
    return {shape.get_gid().split(" ", 1)[1]: shape for shape in shapes}


def marked(picture, state):
    """The elements in a state, which the key must explain."""
    names = {*layers(picture, state)}
    assert not names or "in the key" in names
    return names - {"in the key"}


def assert_legible(figure, tallest=None):
    """No text leaves the figure, and none is under 8 pixels high once the figure fits the pane."""
    width, height = 96 * figure.get_size_inches()
    scale = min(1, PANE / width, (tallest or height) / height)
    figure.set_dpi(192)
    drawn, draw = [], Text.draw
    try:
        Text.draw = lambda text, renderer: (drawn.append(text), draw(text, renderer))
        FigureCanvasAgg(figure).draw()
    finally:
        Text.draw = draw
    for text in (each for each in drawn if each.get_visible() and each.get_text().strip()):
        box = text.get_window_extent()
        assert text.get_fontsize() * 96 / 72 * scale >= 8, text
        assert figure.bbox.padded(1).contains(*box.p0), text
        assert figure.bbox.padded(1).contains(*box.p1), text
