"""Opens our files with their formats' own readers. Usage: read_files.py PACKAGE WRITER"""

import importlib.util
import subprocess
import sys
import tempfile


def check_tensorboard(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(folder).Reload()
    # With momentum 1/2 and this rate, w is multiplied by 1, 1/2, 0 and -1/4.
    losses = [(each.step, each.value) for each in events.Scalars("loss <β>")]
    assert losses == [(0, 25), (1, 6.25), (2, 0)], losses
    histogram = events.Histograms("w")[0].histogram_value
    assert (histogram.min, histogram.max, sum(histogram.bucket)) == (3, 4, 2), histogram

    nodes = {node.name: node for node in events.Graph().node}
    roots = {name.split("/")[0] for name in nodes}
    assert roots == {"target", "model", "train"}, roots
    for node in nodes.values():
        assert all(name.lstrip("^").split(":")[0] in nodes for name in node.input), node
    shape = nodes["target"].attr["_output_shapes"].list.shape[0]
    assert [dim.size for dim in shape.dim] == [-1, 2], shape


def check_safetensors(folder):
    from safetensors import safe_open

    with safe_open(f"{folder}/state.safetensors", "numpy") as file:
        assert file.metadata()["format_version"] == "1"
        names = file.keys()
        values = {name: file.get_tensor(name).tolist() for name in names}
    wanted = {"w": [-0.75, -1], "sgd/w/velocity": [-0.75, -1], "sgd/iterations": 3}
    assert values == wanted, values


package, writer = sys.argv[1:]
for needed in (package, "numpy"):
    if importlib.util.find_spec(needed) is None:
        print(f"SKIPPED: {sys.executable} has no {needed}")
        sys.exit(77)
with tempfile.TemporaryDirectory() as scratch:
    subprocess.run([writer, scratch], check=True)
    {"tensorboard": check_tensorboard, "safetensors": check_safetensors}[package](scratch)
