"""Each network's time on one core, and its share of that core's measured int8 matrix throughput.

python benchmarks/networks_speed.py
"""

import timeit
from functools import partial

import numpy as np
import onnxruntime
from sets import print_header, print_row
from skimage import data

from tagbox.features.patches import resize
from tagbox.networks.graph import Graph
from tagbox.networks.runtime import OnnxBackend

LAYERS, SIDE = 12, 1024


def seconds(function):
    return min(timeit.repeat(function, number=1, repeat=12))


def throughput(int8):
    """Operations a second in one large product."""
    kind, rng = (np.uint8 if int8 else np.float32), np.random.default_rng(0)
    graph, matrix = Graph({"x": (kind, 2)}, int8=int8, epsilon=0), rng.integers(0, 64, (SIDE, SIDE))
    product = graph.op("MatMulInteger", "x", np.int8(matrix)) if int8 else graph.op("MatMul", "x", np.float32(matrix))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.serialise([graph.op("Cast", product, to=1)]), options)
    inputs = {"x": matrix.astype(kind)}
    return 2 * SIDE**3 / seconds(lambda: session.run(None, inputs))


def main():
    quick, exact = throughput(True), throughput(False)
    print(f"One core: {quick / 1e9:.0f} G operations a second in int8, {exact / 1e9:.0f} G in float32.\n")
    print_header("Network", "float32, ms", "int8, ms", "% of int8 throughput", "% with attention at float32's")
    for name, size_wh, tokens, width in (("dinov2", (336, 336), 581, 384), ("owlvit", (768, 576), 433, 768)):
        rgb = resize(data.chelsea(), size_wh)
        slow, fast = (seconds(partial(getattr(OnnxBackend(int8), name), rgb)) for int8 in (False, True))
        dense, attention = LAYERS * 24 * tokens * width**2, LAYERS * 4 * tokens**2 * width
        shares = (dense + attention) / quick / fast, (dense / quick + attention / exact) / fast
        print_row(name, [1000 * slow, 1000 * fast, *(100 * share for share in shares)], 0)


if __name__ == "__main__":
    main()
