"""The local synthesizer's child process, and the folder that it reads."""

import asyncio
import shutil
import sys
from asyncio.subprocess import PIPE
from contextlib import suppress

import psutil
import pytest

from ayenay.wire.errors import Code, Error
from ayenay.wire.summa import Answer, Panel, Said
from ayenay_services.consult.summa.local import LocalSynthesizer
from ayenay_services.consult.summa.local.prepare import cached_folder

pytestmark = pytest.mark.slow


def panel(text="The disk is full."):
    return Panel("Why did it fail?", (Said("ash", Answer(text)), Said("birch", Answer(text))))


def children(pid=None):
    found = []
    for each in psutil.Process(pid).children():
        with suppress(psutil.NoSuchProcess):
            if "ayenay_services.consult.summa.local.child" in each.cmdline():
                found.append(each)
    return found


async def ended(process):
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            await asyncio.sleep(0.02)


@pytest.fixture
async def start():
    started = []

    def start(folder=None, **options):
        started.append(LocalSynthesizer(folder, **options))
        return started[-1]

    yield start
    for each in started:
        await each.close()


@pytest.fixture
def folder(tmp_path):
    copy = shutil.copytree(cached_folder(), tmp_path / "models")
    yield copy
    shutil.rmtree(copy)


@pytest.fixture
def no_network(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("AYENAY_CACHE", str(tmp_path / "cache"))


async def test_a_child_that_was_killed_is_replaced_and_close_ends_it(start):
    others = children()
    synthesizer = start()
    await synthesizer.warm()
    [child] = set(children()) - set(others)
    child.kill()
    first, second = await asyncio.gather(synthesizer.find(panel()), synthesizer.find(panel("The key expired.")))
    assert [topic.title for topic in first + second] == ["The disk is full.", "The key expired."]
    await synthesizer.close()
    assert not set(children()) - set(others)


async def test_an_idle_child_ends_and_the_next_panel_starts_another(start):
    others = children()
    synthesizer = start(idle_s=0.5)
    await synthesizer.warm()
    for child in set(children()) - set(others):
        await ended(child)
    assert len(await synthesizer.find(panel())) == 1


async def test_the_reply_to_a_cancelled_panel_is_not_taken_for_the_next(start):
    synthesizer = start()
    await synthesizer.warm()
    cancelled = asyncio.create_task(synthesizer.find(panel("The key expired.")))
    await asyncio.sleep(0)
    cancelled.cancel()
    assert [topic.title for topic in await synthesizer.find(panel())] == ["The disk is full."]


async def test_the_parent_loads_no_model_library_and_takes_the_child_with_it():
    script = (
        "import asyncio, sys, time\n"
        "from ayenay_services.consult.summa.local import LocalSynthesizer\n"
        "async def main(synthesizer):\n"
        "    await synthesizer.warm()\n"
        "    print([name for name in ('numpy', 'onnxruntime', 'tokenizers') if name in sys.modules], flush=True)\n"
        "    time.sleep(170)\n"
        "asyncio.run(main(LocalSynthesizer(None)))"
    )
    parent = await asyncio.create_subprocess_exec(sys.executable, "-c", script, stdout=PIPE)
    try:
        assert await parent.stdout.readline() == b"[]\n"
        [child] = children(parent.pid)
    finally:
        parent.kill()
        await parent.wait()
    await ended(child)


async def test_a_copied_folder_needs_no_network(start, folder, no_network):
    assert len(await start(folder).find(panel())) == 1


async def test_with_no_network_and_no_folder_the_error_gives_the_remedy(start, no_network):
    with pytest.raises(Error, match=r"(?s)Could not download Xenova/.*local\.prepare FOLDER") as caught:
        await start().warm()
    assert caught.value.code == Code.UNAVAILABLE


async def test_a_broken_folder_is_named_and_works_once_it_is_mended(start, folder):
    synthesizer = start(folder)
    (folder / "embedder.onnx").rename(folder / "aside")
    with pytest.raises(Error, match=r"(?s)no readable embedder\.onnx.*local\.prepare FOLDER"):
        await synthesizer.warm()
    (folder / "embedder.onnx").write_text("not a model")
    with pytest.raises(Error, match=f"Could not load the summa's models from {folder}") as caught:
        await synthesizer.warm()
    assert caught.value.code == Code.BAD_SETTINGS
    (folder / "aside").replace(folder / "embedder.onnx")
    assert len(await synthesizer.find(panel())) == 1
