from ayenay import Credentials
from tests.support.deployment import refused


def test_a_damaged_seed_is_refused_by_name():
    with refused("bad_credentials", "seed is damaged"):
        Credentials.parse("SUZ" + Credentials.generate().seed[3:])
