"""F1 with one part taken out at a time, by changing the settings.

    python benchmarks/ablation.py SETS --parts "Self-training" "int8"
    python benchmarks/ablation.py SETS --set selection.keep=0.4 cues.weights.log_area=0

"int8" describes every image again in float32, so it runs only when asked for.
"""

from ast import literal_eval

import numpy as np
from sets import changed, parser, print_header, print_row, read_sets

from tagbox import Annotator
from tagbox.pipeline.settings import Settings

EVIDENCE = ("evidence_inside", "logit_inside", "evidence_around", "region_overlap")
PARTS = {
    "Nothing": {},
    "The patch evidence": {f"cues.weights.{cue}": 0.0 for cue in EVIDENCE},
    "The latent model's cue": {"cues.weights.latent": 0.0},
    "Self-training": {"self_training.rounds": 0},
    "Rivalry between an image's tags": {"selection.rivalry": 0.0},
    "Fine features and the dense head": {"fine.small": 0.0},
    "Regions as the main source": {"fine.patch_lead": 100.0},
    "Obeying names": {"naming.sure": 100.0},
    "int8": {"features.int8": False},
}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--method", default="accurate", choices=("accurate", "fast"))
    arguments.add_argument("--parts", nargs="+", default=[name for name in PARTS if name != "int8"], choices=PARTS)
    arguments.add_argument("--set", nargs="+", metavar="NAME=VALUE", help="a row for each, in place of the parts")
    options = arguments.parse_args()
    sets, rows = read_sets(options.sets), {name: PARTS[name] for name in options.parts}
    if options.set:
        rows = {f"`{text}`": {text.partition("=")[0]: literal_eval(text.partition("=")[2])} for text in options.set}
    print_header("Taken out", *(bench.name for bench in sets), "Mean")
    for name, changes in rows.items():
        annotator = Annotator(options.method, settings=changed(Settings(), changes))
        scores = [100 * bench.score(annotator.fit(bench.dataset).annotations_.box_set()).f1 for bench in sets]
        print_row(name, [*scores, np.mean(scores)])


if __name__ == "__main__":
    main()
