import shutil

import pytest

pytest.register_assert_rewrite("faults.damage.stock")

from faults.damage.stock import Stock  # noqa: E402
from support.broker import Broker  # noqa: E402


@pytest.fixture(scope="session")
def stock(leveret_binary, tmp_path_factory):
    broker = Broker(leveret_binary, tmp_path_factory.mktemp("stock"), threads=1)
    try:
        yield Stock(broker)
    finally:
        broker.finish()
        shutil.rmtree(broker.data_dir, ignore_errors=True)


@pytest.fixture
def stocked(stock, leveret_binary, tmp_path):
    """A stopped broker with a copy of the stock. Damage does not depend on the thread count."""
    broker = Broker(leveret_binary, tmp_path, threads=1)
    shutil.copytree(stock.data_dir, broker.data_dir, ignore=shutil.ignore_patterns("ballast"))
    yield broker
    broker.finish()
    shutil.rmtree(broker.data_dir)
