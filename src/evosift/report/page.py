"""One self-contained HTML page from a template that extends ``base.html``."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure


def embed(figure: Figure) -> str:
    """Return a figure as the ``src`` of an image."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150, bbox_inches="tight")
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()


def write_page(path: Path, template: str, **content: Any) -> None:
    """Fill a template, named from this package's folder down. All content is escaped."""
    folder = Path(__file__).parent
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder / "templates", folder]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["embed"] = embed
    path.write_text(templates.get_template(template).render(content), encoding="utf-8")
