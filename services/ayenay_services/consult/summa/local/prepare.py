"""Downloads the models and makes a folder of them. To fill one for a machine with no network, run this module."""

import logging
import os
import shutil
import sys
from pathlib import Path

import filelock

from ayenay.wire.errors import Code, Error
from ayenay_services.platform.cache import cache_folder

EMBEDDER = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
# Both are DeBERTa-v3, with one vocabulary.
NLI = {
    "quick": ("cross-encoder/nli-deberta-v3-xsmall", "a150876415327c80daeff35ca6f68f5ed8cf5c24"),
    "careful": ("MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli", "6f5cf0a2b59cabb106aca4c287eed12e357e90eb"),
}
# Count up whenever the files change, so that an older cache is left alone.
CACHED_AS = "summa-2"
FILES = (
    *("embedder.onnx", "embedder.tokenizer.json", "nli.tokenizer.json"),
    *(f"{name}.{kind}" for name in NLI for kind in ("weights", "onnx")),
)
HOW_TO_PREPARE = "python -m ayenay_services.consult.summa.local.prepare FOLDER"


def lacking(folder: Path) -> list[str]:
    # Path.exists raises where a folder cannot be entered.
    return [name for name in FILES if not os.access(folder / name, os.R_OK)]


def cached_folder() -> Path:
    folder = cache_folder() / CACHED_AS
    prepare(folder)
    return folder


def prepare(folder: Path) -> None:
    """Each file appears whole or not at all, and of two processes only one downloads."""
    if not lacking(folder):
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / ".lock"):
            if lacking(folder):
                _fill(folder)
    except OSError as error:
        raise Error(
            Code.UNAVAILABLE,
            f"Could not write the summa's models to {folder}: {error}\n"
            "Set AYENAY_CACHE to a folder that you can write to, with 1.2 GB free.",
        ) from error


def _fill(folder: Path) -> None:
    from ayenay_services.consult.summa.local.deberta import convert

    print(f"Downloading the summa's models, 750 MB, into {folder}", file=sys.stderr, flush=True)
    scratch = folder / ".downloads"
    embedder = _download(*EMBEDDER, ("tokenizer.json", "onnx/model.onnx"), scratch / "embedder")
    made = {"embedder.onnx": embedder / "onnx/model.onnx", "embedder.tokenizer.json": embedder / "tokenizer.json"}
    for name, model in NLI.items():
        source = _download(*model, ("config.json", "tokenizer.json", "model.safetensors"), scratch / name)
        # onnx appends to weights that an interrupted run has left.
        (source / f"{name}.weights").unlink(missing_ok=True)
        convert(source, source / f"{name}.onnx")
        made |= {path.name: path for path in source.glob(f"{name}.*")}
    made["nli.tokenizer.json"] = scratch / "careful" / "tokenizer.json"
    for name, path in made.items():
        path.chmod(0o644)
        path.replace(folder / name)
    shutil.rmtree(scratch)


def _download(repository: str, revision: str, names: tuple[str, ...], target: Path) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", str(int(not sys.stderr.isatty())))
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        for name in names:
            hf_hub_download(repository, name, revision=revision, local_dir=target)
    except Exception as error:
        raise Error(
            Code.UNAVAILABLE,
            f"Could not download {repository} for the summa: {error.__cause__ or error}\nCheck the network, or run "
            f"`{HOW_TO_PREPARE}` on a machine that has one, copy that folder here, and name it as the models' folder.",
        ) from error
    return target


if __name__ == "__main__":
    if len(sys.argv) > 2 or sys.argv[-1].startswith("-"):
        sys.exit(f"Usage: {HOW_TO_PREPARE}")
    try:
        prepare(Path(sys.argv[1]) if sys.argv[1:] else cache_folder() / CACHED_AS)
    except Error as error:
        sys.exit(error.message)
