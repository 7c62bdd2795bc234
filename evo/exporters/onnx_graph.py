"""An ONNX graph under construction. A tensor is known by its name, and is [batch, ...]."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..errors import needing_extra

with needing_extra("onnx", "exporting to ONNX"):
    from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

# Old enough for most runtimes.
_IR_VERSION = 7
_OPSETS = {"": 13, "ai.onnx.ml": 2}


class Graph:
    """A builder of ONNX nodes. Calling it adds an operator, and returns its result's name."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def input(self, name: str, dtype: DTypeLike, width: int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, _type(dtype), ["batch", width]))
        return name

    def output(self, name: str, tensor: str, dtype: DTypeLike, shape: Sequence[int]) -> None:
        sizes = self.constant([0, *shape], np.int64)  # 0 keeps the batch's size
        self._nodes.append(helper.make_node("Reshape", [tensor, sizes], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _type(dtype), ["batch", *shape]))

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def __call__(self, operator: str, *tensors: str, **attributes: Any) -> str:
        name = f"{operator.lower()}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, tensors, [name], **attributes))
        return name

    def cast(self, tensor: str, dtype: DTypeLike) -> str:
        return self("Cast", tensor, to=_type(dtype))

    def clip(self, tensor: str, low: ArrayLike, high: ArrayLike, dtype: DTypeLike = "f") -> str:
        """Clip a tensor. Unlike the operator Clip, this takes a bound for each column."""
        return self(
            "Min", self("Max", tensor, self.constant(low, dtype)), self.constant(high, dtype)
        )

    def columns(self, tensor: str, which: ArrayLike) -> str:
        return self("Gather", tensor, self.constant(which, np.int64), axis=1)

    def reshaped(self, tensor: str, *shape: int) -> str:
        """Reshape all axes but the batch's."""
        return self("Reshape", tensor, self.constant([0, *shape], np.int64))

    def joined(self, *tensors: str) -> str:
        return self("Concat", *tensors, axis=1) if len(tensors) > 1 else tensors[0]

    def interleaved(self, pieces: dict[str, list[int]]) -> str:
        """Merge several tensors into one, given the final index of each tensor's columns."""
        places = [place for own in pieces.values() for place in own]
        joined = self.joined(*pieces)
        return joined if places == sorted(places) else self.columns(joined, np.argsort(places))

    def serialised(self, description: str = "", **metadata: Any) -> bytes:
        """Return the model's bytes, with each piece of metadata stored as JSON."""
        graph = helper.make_graph(self._nodes, "evo", self._inputs, self._outputs, self._constants)
        domains = sorted({node.domain for node in self._nodes})
        model = helper.make_model(
            graph,
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(domain, _OPSETS[domain]) for domain in domains],
            producer_name="evo-nets",
            doc_string=description,
        )
        helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
        return bytes(model.SerializeToString())


def _type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
