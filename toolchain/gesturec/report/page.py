"""One self-contained HTML page: no script, and nothing fetched."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from gesturec import __version__
from gesturec.limits import show
from gesturec.model import digest
from gesturec.report.clusters import Survey
from gesturec.report.content import ReportContent
from gesturec.report.scales import Axis, class_colour, sequence_colour


def render(content: ReportContent) -> str:
    templates = Environment(
        loader=PackageLoader("gesturec.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"count": "{:,.0f}".format, "share": _share, "short": _short}
    templates.globals |= {
        "axis_around": Axis.around,
        "class_colour": class_colour,
        "sequence_colour": sequence_colour,
        "show": show,
    }
    survey = Survey(content)
    return templates.get_template("report.html").render(
        vars(content),
        limits=content.limits.stated(),
        clusters=survey.clusters(),
        map=survey.map(),
        version=__version__,
        digest=digest(content.model).hex(),
    )


def _share(share: float) -> str:
    """A percentage that is 0 or 100 only when it is exactly so."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def _short(number: float) -> str:
    """A tick's label."""
    return f"{number / 1000:.4g}k" if number >= 1000 else f"{number:.4g}"
