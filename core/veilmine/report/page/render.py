"""Fills the report's template. The rules go in as packed arrays, and the page draws only those in view."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, FunctionLoader, StrictUndefined
from numpy.typing import NDArray

from veilmine.mining.syntax import quote
from veilmine.report import sections, wording
from veilmine.report.findings import Findings

MAX_RULES_IN_PAGE = 500_000
_SCRIPTS = ("rules.js", "charts.js", "table.js")


def render(findings: Findings) -> str:
    hidden = [wording.hiding_headline(findings.hiding)] if findings.hiding else []
    return fill(
        "report.html.j2",
        "\n".join(map(_asset, _SCRIPTS)),
        title=f"Association rules in {', '.join(findings.inputs)}",
        headline=" ".join([wording.headline(findings), *hidden]),
        notes=wording.notes(findings),
        tables=[table for table in sections.other_tables(findings) if table.rows],
        findings=findings,
        studied=wording.studied(findings),
        top_rules=sections.top_rules(findings),
        hiding=[table for table in sections.hiding_tables(findings.hiding) if table.rows],
        shown=min(len(findings.rules), MAX_RULES_IN_PAGE) if findings.counted else 0,
        data=_packed_rules(findings),
    )


def fill(template: str = "page.html.j2", script: str = "", **values: object) -> str:
    """Every page takes a title, a headline, notes and tables."""
    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = wording.cell_text
    style = _asset("style.css")
    # The browser then refuses any other script or style, and every request.
    policy = f"default-src 'none'; style-src {_digest(style)}" + (
        script and f"; script-src {_digest(script)}"
    )
    return environment.get_template(template).render(values, style=style, script=script, policy=policy)


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _packed_rules(findings: Findings) -> dict[str, dict[str, Any]]:
    """Only the itemsets that are a side of some rule, and only their items, each numbered afresh."""
    rules, itemsets = findings.rules[:MAX_RULES_IN_PAGE], findings.itemsets
    is_side = np.zeros(len(itemsets), dtype=bool)
    is_side[rules.antecedent] = is_side[rules.consequent] = True
    side_of = np.cumsum(is_side) - 1
    by_level = zip(itemsets.levels, np.split(is_side, itemsets.offsets[1:-1]), strict=False)
    items = np.concatenate([np.zeros(0, np.int32), *(level.items[kept].ravel() for level, kept in by_level)])
    is_used = np.bincount(items, minlength=1) > 0
    integers = {
        "sideItems": (np.cumsum(is_used) - 1)[items],
        "sideStarts": np.append(0, np.cumsum(itemsets.lengths[is_side])),
        "sideCounts": itemsets.counts[is_side],
        "antecedents": side_of[rules.antecedent],
        "consequents": side_of[rules.consequent],
        "counts": rules.counts,
    }
    names = [quote(itemsets.names[item]) for item in np.flatnonzero(is_used).tolist()]
    return {
        "about": {"rows": itemsets.rows, "names": names, "rank": findings.mining.rank_by},
        "integers": {name: _pack(values, "<u4") for name, values in integers.items()},
        "floats": {name: _pack(values[: len(rules)], "<f4") for name, values in findings.statistics.items()},
    }


def _pack(values: NDArray[Any], dtype: str) -> str:
    return b64encode(values.astype(dtype).tobytes()).decode()
