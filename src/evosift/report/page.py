"""One self-contained HTML page from a template that extends ``base.html``."""

import base64
import io
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def embed(figure: Figure) -> str:
    """Return a figure as the ``src`` of an image."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=150, bbox_inches="tight")
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()


@cache
def _templates() -> jinja2.Environment:
    folder = Path(__file__).parent
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder / "templates", folder]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["embed"] = embed
    return templates


def fill(template: str, **content: Any) -> str:
    """Fill a template, named from this package's folder down. All content is escaped."""
    return _templates().get_template(template).render(content)


def write_page(path: Path, template: str, **content: Any) -> None:
    """Fill a template and save it."""
    path.write_text(fill(template, **content), encoding="utf-8", newline="\n")
