"""Runs the models. What they give for a text does not depend on the other texts in its batch."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ayenay.wire.errors import Code, Error
from ayenay_services.consult.summa.local.prepare import HOW_TO_PREPARE, NLI, lacking

Floats = NDArray[np.float32]
Tokens = NDArray[np.int64]

# Up to this distance DeBERTa's relative positions are exact, so its logarithmic buckets can be left out.
PAIR_TOKENS = 128
# The columns of what `infer` returns.
LABELS = ("entailment", "neutral", "contradiction")
# DeBERTa's [CLS] and [SEP].
_START, _END = 1, 2
_BATCH_TOKENS = 320
_MOST_THREADS = 4


class Models:
    def __init__(self, folder: Path) -> None:
        try:
            if absent := lacking(folder):
                raise FileNotFoundError(f"there is no readable {', '.join(absent)}")
            self._embedder = _session(folder / "embedder.onnx")
            self._nli = {name: _session(folder / f"{name}.onnx") for name in NLI}
            self._embedder_tokenizer = Tokenizer.from_file(str(folder / "embedder.tokenizer.json")).compile()
            self._nli_tokenizer = Tokenizer.from_file(str(folder / "nli.tokenizer.json")).compile()
            self.embed(["It works."])
            for name in NLI:
                self.infer([("It works.", "It runs.")], name)
        except Exception as error:
            raise Error(
                Code.BAD_SETTINGS,
                f"Could not load the summa's models from {folder}: {error}\n"
                f"Make that folder anew with `{HOW_TO_PREPARE}`.",
            ) from error

    def knows(self, word: str) -> bool:
        """Whether the word is common enough in English to be one token."""
        return self._embedder_tokenizer.token_to_id(word) is not None

    def embed(self, texts: Sequence[str]) -> Floats:
        """A vector of length 1 for each text."""

        def run(tokens: Tokens) -> Floats:
            mask = (tokens != 0).astype(np.int64)
            inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)}
            sums = (self._embedder.run(None, inputs)[0] * mask[..., None]).sum(1)
            return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)

        return _in_batches([list(self._embedder_tokenizer.encode(text, padding=None).ids) for text in texts], run)

    def infer(self, pairs: Sequence[tuple[str, str]], model: str) -> Floats:
        """For each premise and hypothesis, the log probability of each of `LABELS`."""

        def run(tokens: Tokens) -> Floats:
            length = tokens.shape[1]
            places = np.arange(length)
            inputs = {
                "tokens": tokens,
                "padding": np.where(tokens == 0, -1e4, 0).astype(np.float32)[:, None, None],
                "distances": np.arange(PAIR_TOKENS - length, PAIR_TOKENS + length - 1),
                "offsets": places[:, None] - places + length - 1,
            }
            return np.asarray(self._nli[model].run(None, inputs)[0])

        return _in_batches([self._pair_tokens(*pair) for pair in pairs], run)

    def _pair_tokens(self, *pair: str) -> list[int]:
        first, second = (
            list(self._nli_tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids)
            for text in pair
        )

        room = PAIR_TOKENS - 3
        first = first[: max(room // 2, room - len(second))]
        return [_START, *first, _END, *second[: room - len(first)], _END]


def _in_batches(rows: list[list[int]], run: Callable[[Tokens], Floats]) -> Floats:
    """Rows of like length go together, padded with 0, and come back in their own order."""
    waiting = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
    results: dict[int, Floats] = {}
    while waiting:
        length = len(rows[waiting[0]])
        size = max(1, _BATCH_TOKENS // length)
        batch = [index for index in waiting[:size] if len(rows[index]) >= 0.8 * length]
        del waiting[: len(batch)]
        tokens = np.array([rows[index] + [0] * (length - len(rows[index])) for index in batch])
        results.update(zip(batch, run(tokens), strict=True))
    return np.array([results[index] for index in range(len(rows))], np.float32)


def _session(path: Path) -> Any:
    # The variable is read on import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = min(_MOST_THREADS, os.cpu_count() or 1)
    # A thread that spins takes a core from the services.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Products of 8-bit numbers overflow on processors without VNNI, unless this is set.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
