"""Verdicts in the text format of Prometheus' textfile collector."""

import json
import time
from collections.abc import Sequence

from l2atlas.health.judging import EXIT_CODES, Verdict


def metrics(verdicts: Sequence[Verdict]) -> str:
    lines = [
        "# HELP l2atlas_check_status 0 ok, 1 warning, 2 critical, 3 unknown.",
        "# TYPE l2atlas_check_status gauge",
        *(f"l2atlas_check_status{{{_device(v)}}} {EXIT_CODES[v.status]}" for v in verdicts),
        "# HELP l2atlas_check_finding 1 for each kind of finding.",
        "# TYPE l2atlas_check_finding gauge",
        *(
            f'l2atlas_check_finding{{{_device(verdict)},kind="{kind}"}} 1'
            for verdict in verdicts
            for kind in sorted({finding.kind for finding in verdict.findings})
        ),
        "# HELP l2atlas_check_timestamp_seconds When the check ran.",
        "# TYPE l2atlas_check_timestamp_seconds gauge",
        f"l2atlas_check_timestamp_seconds {time.time():.0f}",
    ]
    return "\n".join(lines) + "\n"


def _device(verdict: Verdict) -> str:
    return f"device={json.dumps(verdict.device, ensure_ascii=False)}"
