from tests.local.conftest import fresh

__all__ = ["fresh"]
