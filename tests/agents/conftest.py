import pytest

from tests.agents.provider import ScriptedProvider
from tests.agents.scene import Scene


@pytest.fixture
def scene(request, tmp_path):
    with ScriptedProvider() as provider:
        scene = Scene(request.param, provider, tmp_path / "home")
        scene.pith("install", scene.name)
        yield scene
    for process in scene.background():
        process.kill()
    assert scene.model.refused == []
