from tests.report.conftest import scores, visit  # noqa: F401
from tests.study.fixtures import data, private_network, tidy  # noqa: F401
