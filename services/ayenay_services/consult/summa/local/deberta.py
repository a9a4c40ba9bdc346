"""Writes a DeBERTa-v3 classifier's published weights as an ONNX graph in 8 bits, with no need of torch."""

import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from ayenay_services.consult.summa.local.models import LABELS, PAIR_TOKENS, Floats

_BLOCK = 128


class _Graph:
    def __init__(self, source: Path) -> None:
        self.config = json.loads((source / "config.json").read_bytes())
        self.weights = load_file(source / "model.safetensors")
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = map("v{}".format, itertools.count())

    def weight(self, name: str) -> Floats:
        return np.asarray(self.weights[name], np.float32)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input is another node's output, or else a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, names, [output := next(self._names)], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), name := next(self._names)))
        return name

    def norm(self, x: str, name: str) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, scale, bias, epsilon=self.config["layer_norm_eps"])

    def dense(self, x: str, name: str) -> str:
        """Each token has a step of its own, so one pair in a batch cannot blur another."""
        weight, steps = _in_8_bits(self.weight(f"{name}.weight"))
        one, zero = np.float32(1), np.uint8(128)
        step = self.op("Div", self.op("ReduceMax", self.op("Abs", x), [-1]), np.float32(127))
        whole = self.op("QuantizeLinear", self.op("Div", x, step), one, zero)
        product = self.op("MatMulIntegerToFloat", whole, weight.T, one, steps[:, 0], zero, domain="com.microsoft")
        return self.op("Add", self.op("Mul", product, step), self.weight(f"{name}.bias"))

    def dense_by_block(self, x: str, name: str) -> str:
        """Slower, for inputs with outliers: each block of a token has its own step."""
        weight = self.weight(f"{name}.weight")
        rows, columns = weight.shape
        blocks, steps = _in_8_bits(weight.reshape(rows, -1, _BLOCK))
        unsigned = (blocks.astype(np.int16) + 128).astype(np.uint8)
        shape = {"K": columns, "N": rows, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        product = self.op("MatMulNBits", x, unsigned, steps[..., 0], domain="com.microsoft", **shape)
        return self.op("Add", product, self.weight(f"{name}.bias"))

    def embed(self) -> str:
        table, steps = _in_8_bits(self.weight("deberta.embeddings.word_embeddings.weight"))
        rows = self.op("Cast", self.op("Gather", table, "tokens"), to=TensorProto.FLOAT)
        return self.norm(self.op("Mul", rows, self.op("Gather", steps, "tokens")), "deberta.embeddings.LayerNorm")

    def positions(self) -> Floats:
        """One row for each distance between two tokens, from the most negative up."""
        middle = self.config["position_buckets"]
        rows = self.weight("deberta.encoder.rel_embeddings.weight")[middle - PAIR_TOKENS + 1 : middle + PAIR_TOKENS]
        rows = (rows - rows.mean(1, keepdims=True)) / np.sqrt(
            rows.var(1, keepdims=True) + self.config["layer_norm_eps"]
        )
        scale, bias = (self.weight(f"deberta.encoder.LayerNorm.{part}") for part in ("weight", "bias"))
        return np.asarray(rows * scale + bias)

    def attend(self, x: str, name: str, spread: list[str]) -> str:
        """Content to content, content to position and position to content, summed."""
        heads = self.config["num_attention_heads"]
        width = self.config["hidden_size"] // heads

        def by_head(part: str) -> str:
            split = self.op("Reshape", self.dense(x, f"{name}.{part}_proj"), [0, 0, heads, width])
            return self.op("Transpose", split, perm=[0, 2, 1, 3])

        def by_distance(content: str, part: str, distances: str) -> str:
            table = self.positions() @ self.weight(f"{name}.{part}_proj.weight").T
            table = (table + self.weight(f"{name}.{part}_proj.bias")).reshape(-1, heads, width)
            used = self.op("Transpose", self.op("Gather", table, "distances"), perm=[1, 2, 0])
            return self.op("GatherElements", self.op("MatMul", content, used), distances, axis=3)

        def flipped(scores: str) -> str:
            return self.op("Transpose", scores, perm=[0, 1, 3, 2])

        query, key, value = by_head("query"), by_head("key"), by_head("value")
        scores = self.op(
            "Sum",
            self.op("MatMul", query, flipped(key)),
            by_distance(query, "key", spread[0]),
            flipped(by_distance(key, "query", spread[1])),
        )
        scores = self.op("Add", self.op("Mul", scores, np.float32((3 * width) ** -0.5)), "padding")
        mixed = self.op("MatMul", self.op("Softmax", scores), value)
        return self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, -1])

    def classify(self) -> str:
        x = self.embed()
        batch = self.op("Shape", "tokens", end=1)
        shape = self.op("Concat", batch, [self.config["num_attention_heads"], 1, 1], axis=0)
        spread = [self.op("Expand", each, shape) for each in ("offsets", self.op("Transpose", "offsets"))]
        layers = self.config["num_hidden_layers"]
        # Measured against the full weights, only the wider model loses accuracy to outliers.
        narrow = self.dense_by_block if self.config["hidden_size"] > 384 else self.dense
        for layer in range(layers):
            name = f"deberta.encoder.layer.{layer}"
            attended = self.attend(x, f"{name}.attention.self", spread)
            if layer == layers - 1:  # Only the first token is classified.
                x, attended = (self.op("Gather", each, 0, axis=1) for each in (x, attended))
            x = self.op("Add", x, self.dense(attended, f"{name}.attention.output.dense"))
            x = self.norm(x, f"{name}.attention.output.LayerNorm")
            inner = self.op("Gelu", self.dense(x, f"{name}.intermediate.dense"))
            x = self.op("Add", x, narrow(inner, f"{name}.output.dense"))
            x = self.norm(x, f"{name}.output.LayerNorm")
        pooled = self.op("Gelu", self.dense(x, "pooler.dense"))
        order = [self.config["label2id"][label] for label in LABELS]
        weight, bias = self.weight("classifier.weight")[order], self.weight("classifier.bias")[order]
        return self.op("LogSoftmax", self.op("Gemm", pooled, weight, bias, transB=1))


def _in_8_bits(values: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Whole numbers, and the step that they count along the last axis."""
    steps = np.maximum(np.abs(values).max(-1, keepdims=True), 1e-12) / 127
    return np.rint(values / steps).astype(np.int8), steps


def convert(source: Path, target: Path) -> None:
    """The graph gives the log probability of each of `LABELS`."""
    graph = _Graph(source)
    output = helper.make_tensor_value_info(graph.classify(), TensorProto.FLOAT, ["pairs", len(LABELS)])
    inputs = [
        helper.make_tensor_value_info("tokens", TensorProto.INT64, ["pairs", "length"]),
        helper.make_tensor_value_info("padding", TensorProto.FLOAT, ["pairs", 1, 1, "length"]),
        helper.make_tensor_value_info("distances", TensorProto.INT64, ["distances"]),
        helper.make_tensor_value_info("offsets", TensorProto.INT64, ["length", "length"]),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "deberta", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )
    onnx.save(model, target, save_as_external_data=True, location=f"{target.stem}.weights")
