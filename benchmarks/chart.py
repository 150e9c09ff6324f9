"""Small bar charts, side by side, as one SVG."""

from html import escape

_PANEL_WIDTH, _PANEL_HEIGHT, _BAR_ROOM, _COLUMNS = 420, 112, 190, 2


def chart(panels: list[tuple[str, str, dict[str, float]]]) -> str:
    """Each panel is a title, a format for its values, and the values by name; the first is ours."""
    shapes = []
    for number, (title, form, values) in enumerate(panels):
        left, top = 16 + number % _COLUMNS * _PANEL_WIDTH, 26 + number // _COLUMNS * _PANEL_HEIGHT
        shapes.append(f'<text x="{left}" y="{top}" font-weight="600">{escape(title)}</text>')
        for row, (name, value) in enumerate(values.items()):
            y, width = top + 10 + 24 * row, max(round(_BAR_ROOM * value / max(values.values())), 2)
            colour = "#b4bcb6" if row else "#0f766e"
            shapes += [
                f'<text x="{left}" y="{y + 13}">{escape(name)}</text>',
                f'<rect x="{left + 150}" y="{y}" width="{width}" height="17" fill="{colour}"/>',
                f'<text x="{left + 156 + width}" y="{y + 13}">{form.format(value)}</text>',
            ]
    size = f'width="{_COLUMNS * _PANEL_WIDTH}" height="{-(-len(panels) // _COLUMNS) * _PANEL_HEIGHT + 12}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])
