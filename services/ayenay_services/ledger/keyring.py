"""The ledger's signing keys. They live in its secrets, never in the database, whose administrator is not trusted."""

from collections.abc import Callable, Sequence

from ayenay.core.checkpoints import read_handover
from ayenay.core.notes import Signer
from ayenay.wire.errors import Code, Error
from ayenay_services.platform.identity import Identity


class Keyring:
    def __init__(self, read_identity: Callable[[], Identity]) -> None:
        self._read_identity = read_identity
        self.reload()

    def reload(self) -> None:
        """A new key reaches the secrets while the service runs."""
        identity = self._read_identity()
        if not identity.log_seeds:
            raise Error(Code.BAD_SETTINGS, "the ledger's secrets hold no signing key")
        self.signers = [Signer(identity.deployment, seed) for seed in identity.log_seeds]

    def after(self, handovers: Sequence[str]) -> Signer:
        """The signer that these handovers lead to."""
        if not handovers:
            return self.signers[0]
        _, wanted = read_handover(handovers[-1])
        if all(signer.key != wanted for signer in self.signers):
            self.reload()
        for signer in self.signers:
            if signer.key == wanted:
                return signer
        raise Error(Code.UNAVAILABLE, f"this replica's secrets do not yet hold the ledger's key {wanted}")
