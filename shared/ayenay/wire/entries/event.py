"""What every event has."""

from typing import ClassVar

from msgspec import Struct


def _snake_case(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name)[1:]


class Event(Struct, frozen=True, tag_field="kind", tag=_snake_case, omit_defaults=True):
    @classmethod
    def kind_name(cls) -> str:
        return str(cls.__struct_config__.tag)

    @property
    def topic(self) -> str | None:
        """The record that this event belongs to, by which a receipt finds it."""
        return None

    @property
    def attachments(self) -> tuple[str | None, ...]:
        """The digests of the free text that it names."""
        return ()

    @property
    def sealed(self) -> bool:
        """Whether it must stay unread while its round is open."""
        return False


class ProposalEvent(Event, frozen=True):
    id: str

    @property
    def topic(self) -> str:
        return self.id


class RecordEvent(Event, frozen=True):
    """Of a record that is no proposal. Its texts may quote each other, so they are erased as one part, its `noun`."""

    noun: ClassVar[str]
    # Whether the record is closed from this event on.
    ends: ClassVar[bool] = False
    id: str

    @property
    def topic(self) -> str:
        return self.id
