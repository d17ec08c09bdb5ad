"""Mean F1 of `accurate` with one part taken out at a time.

    python benchmarks/ablation.py SETS --parts "Self-training" "int8"

"int8" describes every image again in float32, so it runs only when asked for.
"""

from unittest.mock import patch

import numpy as np
from sets import parser, print_header, print_row, read_sets

from tagbox import Annotator
from tagbox.methods.accurate import cues, recipe, teaching
from tagbox.networks.runtime import OnnxBackend

EVIDENCE = ("evidence inside", "logit inside", "evidence around", "region overlap")
PARTS = {
    "Nothing": patch.dict({}),
    "The patch evidence": patch.dict(cues.TAG_WEIGHTS, dict.fromkeys(EVIDENCE, 0)),
    "The latent model's cue": patch.dict(cues.TAG_WEIGHTS, latent=0),
    "Self-training": patch.object(recipe, "TEACHING_ROUNDS", 0),
    "Rivalry between an image's tags": patch.object(teaching, "RIVALRY", 0),
    "int8": patch("tagbox.methods.runner.backend_on", return_value=OnnxBackend(int8=False)),
}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", default=[name for name in PARTS if name != "int8"], choices=PARTS)
    options = arguments.parse_args()
    sets = read_sets(options.sets)
    print_header("Taken out", *(bench.name for bench in sets), "Mean")
    for name in options.parts:
        with PARTS[name]:
            scores = [100 * bench.score(Annotator().fit(bench.dataset).annotations_.box_set()).f1 for bench in sets]
        print_row(name, [*scores, np.mean(scores)])


if __name__ == "__main__":
    main()
