from tests.study.fixtures import data, private_network, tidy  # noqa: F401
