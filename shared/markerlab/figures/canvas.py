"""The house style, and turning a drawing into bytes."""

import threading
from collections.abc import Callable
from functools import wraps
from io import BytesIO
from typing import Any

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, RED, GREY = "#0072b2", "#d55e00", "#999999"

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # names such as $x^$ stay text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.hashsalt": "markerlab",  # the same tables give the same bytes
}
# Matplotlib's settings are global, and it is not thread-safe.
_drawing = threading.Lock()


def shortened(name: str, most: int = 40) -> str:
    """A user's name for something, cut so that it cannot crowd out the picture."""
    return name if len(name) <= most else f"{name[: most - 1]}…"


def picture(draw: Callable[..., None]) -> Callable[..., bytes]:
    """Turn `draw(figure, *tables)` into `render(image_format, *tables)`."""

    @wraps(draw)
    def render(image_format: str, *tables: object) -> bytes:
        # Imported here, as it takes half a second and most processes never draw.
        from matplotlib import style
        from matplotlib.figure import Figure

        image = BytesIO()
        # From the defaults, whatever theme a user's notebook has set.
        with _drawing, style.context(["default", _STYLE]):
            figure = Figure(figsize=(6.4, 4.4), dpi=150, layout="constrained")
            draw(figure, *tables)
            figure.savefig(image, format=image_format, metadata={"Date": None})
        return image.getvalue()

    return render
