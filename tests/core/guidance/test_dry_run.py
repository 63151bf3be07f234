import pytest


@pytest.mark.parametrize("command", ["bench", "tune"])
def test_an_estimate_needs_no_key(cli, command):
    assert "Nothing was sent." in cli("guidance", command, "--model", "some-model", "--dry-run").out
