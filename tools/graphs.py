"""Provides the test audio and the ONNX graph builder for the scripts that write the test models."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

MODELS = Path(__file__).resolve().parents[1] / "tests/models"
Floats = NDArray[np.float32]
Port = tuple[str, int, list[int | str]]
FLOAT, INT32 = onnx.TensorProto.FLOAT, onnx.TensorProto.INT32


def test_audio(samples: int) -> Floats:
    """Returns a chirp with stepped loudness. It uses integers, so that the Rust tests can match it."""
    i = np.arange(samples, dtype=np.int64)
    return (((i * i // 9973 + 31 * i) % 2001 - 1000) * (1 + i // 1700 % 7) / 32768).astype(np.float32)


class Graph:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, value: ArrayLike) -> str:
        array, name = np.asarray(value), f"c{len(self.constants)}"
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def random(self, *shape: int, size: float = 0.3) -> str:
        return self.constant(size * self.rng.standard_normal(shape))

    def op(self, kind: str, *inputs: str | ArrayLike, out: str = "", **attributes: object) -> str:
        """Inputs that are not names become constants. Returns the first of the outputs named in `out`."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = out.split() or [f"n{len(self.nodes)}"]
        node = helper.make_node(kind, names, outputs)
        node.attribute.extend(helper.make_attribute(key, value) for key, value in attributes.items())
        self.nodes.append(node)
        return outputs[0]

    def conv(self, x: str, shape: list[int], strides: list[int], pad: int = 0, size: float = 0.3) -> str:
        """Writes out every attribute, as PyTorch's exporter does."""
        ones, pads = [1] * len(strides), [pad] * 2 * len(strides)
        weights = self.random(*shape, size=size)
        return self.op(
            "Conv", x, weights, dilations=ones, group=1, kernel_shape=shape[2:], pads=pads, strides=strides
        )

    def gelu(self, x: str) -> str:
        return self.op(
            "Mul", self.op("Mul", x, 0.5), self.op("Add", self.op("Erf", self.op("Div", x, 2**0.5)), 1.0)
        )

    def attend(self, x: str, width: int) -> str:
        query, key = (self.op("MatMul", x, self.random(width, width)) for _ in range(2))
        scores = self.op("MatMul", query, self.op("Transpose", key, perm=[0, 2, 1]))
        return self.op("Add", x, self.op("MatMul", self.op("Softmax", scores, axis=-1), x))

    def save(self, path: Path, inputs: list[Port], outputs: list[Port], opset: int) -> None:
        ports = [[helper.make_tensor_value_info(*port) for port in side] for side in (inputs, outputs)]
        graph = helper.make_graph(self.nodes, path.stem, ports[0], ports[1], self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
        onnx.checker.check_model(model)
        path.parent.mkdir(parents=True, exist_ok=True)
        onnx.save(model, path)
