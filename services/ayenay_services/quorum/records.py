"""Wires the queries on decisions."""

from ayenay.wire.quorum import Decision, LogPage, ReadLog, ShowDecision, ShowWorkload, Workload
from ayenay_services.platform.batch import read_texts
from ayenay_services.platform.runtime import Runtime
from ayenay_services.quorum import log, queries, views


class Records:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        runtime.bus.route(ShowDecision, self.show)
        runtime.bus.route(ReadLog, self.log)
        runtime.bus.route(ShowWorkload, self.workload)

    async def show(self, sender: str, request: ShowDecision) -> Decision:
        async with self._runtime.reading(sender) as (db, directory):
            case = await queries.find(db, request.id)
            return views.decision(case, sender, directory, await read_texts(db, case.text_seqs()))

    async def log(self, sender: str, request: ReadLog) -> LogPage:
        async with self._runtime.reading(sender) as (db, directory):
            cases, before = await log.read(db, request)
            if not cases:
                return LogPage([], None)
            texts = await read_texts(db, (seq for case in cases for seq in case.text_seqs()))
        return LogPage([views.decision(case, sender, directory, texts) for case in cases], before)

    async def workload(self, sender: str, _: ShowWorkload) -> Workload:
        async with self._runtime.reading(sender) as (db, _directory):
            return await queries.workload(db)
