"""What the extension adds to a whole step of a real agent, with the agent's own time to hand over its history.

    bash .ci/agents install
    python -m benchmarks.agent_step

A scripted model has the agent read one small file at each step, with Pith installed and then without. A step lasts
from one request to the next, so it includes tidying and archiving the result, and reporting the usage.
"""

import os
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from tests.agents.provider import Answer, ScriptedProvider
from tests.agents.scene import Scene
from tests.proxy.rig import source_file

# The medians are over 30 steps around each of these.
STEPS = (25, 100, 200)
FILES = STEPS[-1] + 15


def step_times(scene):
    times, read = [], scene.agent.read or (lambda path: ("read", {"path": path}))

    def script(asked):
        times.append(time.perf_counter())
        asked.usage |= {"input": 20_000, "cached": 0, "written": 0}  # so that the agent never compacts
        done = len(asked.results)
        return Answer("Reading.", call=read(str(scene.desk.project / f"part{done}.py")) if done < FILES else None)

    scene.provider.script = script
    scene.say("Read the files")
    lengths = [1000 * (end - start) for start, end in pairwise(times)]
    return [statistics.median(lengths[step - 15 : step + 15]) for step in STEPS]


def main():
    for name in ("claude", "pi", "opencode"):
        with tempfile.TemporaryDirectory() as folder, ScriptedProvider() as provider:
            os.environ["PITH_HOME"] = f"{folder}/pith"
            scene = Scene(name, provider, Path(folder, "home"))
            for number in range(FILES):
                (scene.desk.project / f"part{number}.py").write_text(source_file(number, 30))
            scene.pith("install", name)
            installed = step_times(scene)
            scene.pith("uninstall", name)
            for process in scene.background():
                process.kill()
            for step, longer, plain in zip(STEPS, installed, step_times(scene), strict=True):
                print(f"{name}, step {step}: {plain:.0f} ms, and {longer - plain:.0f} more: {longer / plain:.1f} times")


if __name__ == "__main__":
    main()
