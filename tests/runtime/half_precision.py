"""A GPU's half precision, on the CPU."""

from onnx import helper, numpy_helper

from scolio.runtime.cpu import usable_cores
from scolio.runtime.graphs import onnxruntime, session
from scolio.runtime.half import FLOAT, HALF


class OnnxRuntime:
    name = detail = "onnxruntime"

    def __init__(self, graph):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cores()
        # Threads that spin would take the cores from the other networks.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = session(graph, options)
        self._names = [output.name for output in self._session.get_outputs()]

    def run(self, images):
        return dict(zip(self._names, self._session.run(None, {"image": images}), strict=True))


def in_half_precision(model):
    """Runs an FP16 graph as a GPU's tensor cores do: a layer reads and writes half precision, and sums in float32.

    Given the graph as it is, ONNX Runtime would compute all of it in float32 and hide every rounding and overflow.
    So each half-precision tensor becomes a float32 one that is rounded through half precision.
    """
    graph = model.graph
    halves = {value.name for value in graph.value_info if value.type.tensor_type.elem_type == HALF}
    nodes = []
    for node in graph.node:
        nodes.append(node)
        for index, name in enumerate(list(node.output)):
            if name in halves:
                node.output[index] = f"{name}.exact"
                nodes.append(helper.make_node("Cast", [f"{name}.exact"], [f"{name}.rounded"], to=HALF))
                nodes.append(helper.make_node("Cast", [f"{name}.rounded"], [name], to=FLOAT))
                if node.op_type == "Cast":
                    node.attribute[0].i = FLOAT
    constants = [
        numpy_helper.from_array(numpy_helper.to_array(each).astype("f4"), each.name) if each.data_type == HALF else each
        for each in graph.initializer
    ]
    rounded = helper.make_graph(nodes, graph.name, graph.input, graph.output, constants)
    model = helper.make_model(rounded, opset_imports=model.opset_import, ir_version=model.ir_version)
    return OnnxRuntime(model.SerializeToString())
