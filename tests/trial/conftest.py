import json

import pytest

from pith.trial import gate
from pith.trial.records import ResultsFolder
from tests.trial.rig import TrialModel, write_trial


@pytest.fixture
def provider():
    with TrialModel() as server:
        yield server


@pytest.fixture
def trial(pith, provider, tmp_path, monkeypatch):
    """Writes a trial file with these keys, and runs it. It adds .report and .records to what `pith` gives."""
    monkeypatch.setattr(gate, "PAUSES", (0.01,))

    def run(*flags, **keys):
        file = write_trial(tmp_path, keys.pop("upstream", provider.url), **keys)
        result = pith("trial", file, "--out", tmp_path / "out", "--json", *flags)
        result.report = json.loads(result.out) if result.out else None
        result.records = ResultsFolder(tmp_path / "out").records()
        return result

    return run
