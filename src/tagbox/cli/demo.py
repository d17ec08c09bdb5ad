"""`tagbox demo`."""

import shlex
from pathlib import Path

from tagbox.cli.options import Method, Output


def demo(output: Output = Path("tagbox-demo"), method: Method = "accurate") -> None:
    """Generate a small tagged set, annotate it and score the boxes."""
    from tagbox.cli.console import out
    from tagbox.cli.printing import print_outcome
    from tagbox.demo.run import NOTICE, run_demo

    out.print(f"{NOTICE}\ntagbox is told only which photos show the emblem, and has to find where.\n")
    findings, scores = run_demo(output, method)
    print_outcome(findings, output)
    mean = scores.mean
    out.print(
        f"\nAgainst the generated truth: CorLoc {mean.corloc:.0%}, precision {mean.precision:.0%}, "
        f"recall {mean.recall:.0%}, F1 {mean.f1:.0%}. Real photos are harder.\n"
        f"For your own photos, lay them out like {output / 'photos'} and run: tagbox annotate PHOTOS -o OUT\n"
        f"To correct a box and see the rest follow, run: tagbox review {shlex.quote(str(output))}"
    )
