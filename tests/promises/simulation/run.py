"""Runs one seed, and judges it by the checker and by `verify`."""

import random
import traceback
from collections import Counter
from hashlib import sha256
from typing import NamedTuple
from unittest import mock

import msgspec

from ayenay import Error
from ayenay.verify.exports import verify_export
from ayenay.wire.ledger import Manifest
from tests.promises.checker import check_history
from tests.promises.checker.history import read_history
from tests.promises.simulation.database import SIGNER
from tests.promises.simulation.reach import reached_in
from tests.promises.simulation.scenario import Scenario


class Result(NamedTuple):
    seed: int
    violations: list
    # A rule that threw, or an export that `verify` refused.
    errors: list
    reached: Counter
    export: list
    # Of the export and of all that clients saw.
    digest: str

    def failure(self):
        lines = [*map(str, self.violations), *self.errors]
        return "\n".join([*lines, f"Replay it with: ./run simulate --seed {self.seed}"]) if lines else None


def simulate(seed):
    salts, errors, exports = random.Random(f"salts {seed}"), [], []
    with mock.patch("secrets.token_hex", lambda size: salts.randbytes(size).hex()):
        scenario = Scenario(seed)
        try:
            scenario.storm()
            # Some are also verified while their rounds are open, and so partly sealed.
            if seed % 4 == 0:
                exports.append(scenario.database.export())
            scenario.calm()
        except Exception:
            errors.append(traceback.format_exc())
    exports.append(export := scenario.database.export())
    for manifest, *lines in exports:
        try:
            verify_export(msgspec.json.decode(manifest, type=Manifest), lines, [SIGNER.key])
        except Error as error:
            errors.append(f"verify refuses an export of {len(lines)} entries: {error}")
    history, reached = read_history(export), scenario.world.reached
    reached.update(reached_in(history))
    digest = sha256(b"".join(export) + msgspec.json.encode(list(scenario.seen))).hexdigest()
    return Result(seed, check_history(scenario.seen, history), errors, reached, export, digest)
