"""Filling in a report's template. `templates/` holds the page, style and parts that the reports share."""

from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from smtl_perception import __version__
from smtl_perception.benchmark.charts import confusion

_SHARED = Path(__file__).with_name("templates")


def render(template: Path, context: Mapping[str, Any], **escaping: Any) -> bytes:
    """Fill in a template. Text is escaped for HTML, unless `escaping` gives Jinja's options for another."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, _SHARED]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        **(escaping or {"autoescape": True}),
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    environment.globals.update(confusion=confusion, version=__version__)
    return environment.get_template(template.name).render(context).encode()
