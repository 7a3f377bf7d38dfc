"""Small projects whose tests fail, one for each test runner. The runner must be installed.

Each function writes a project for these cases, and returns the command that runs its tests.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Case(NamedTuple):
    """A test. With a `message` it fails. It prints `log` first."""

    group: str
    name: str
    message: str = ""
    log: str = ""
    is_skipped: bool = False


def _write(folder: Path, cases: list[Case], path: str, head: str, forms: str, foot: str = "") -> None:
    """Write a file for each group. `forms` has a test's frame, then its logging, failing and skipped forms."""
    frame, log, fail, skipped = forms.split("§")
    for group in dict.fromkeys(case.group for case in cases):
        tests = [
            (skipped if case.is_skipped else frame)
            .replace("BODY", log * bool(case.log) + fail * bool(case.message))
            .replace("NAME", case.name)
            .replace("LOG", json.dumps(case.log))
            .replace("MESSAGE", json.dumps(case.message))
            for case in cases
            if case.group == group
        ]
        file = folder / path.replace("GROUP", group)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n".join([head, *tests, foot]).replace("GROUP", group))


def _python(command: str) -> Callable[[Path, list[Case]], str]:
    def project(folder: Path, cases: list[Case]) -> str:
        forms = (
            " def test_NAME(self):\n  BODYpass§print(LOG); §self.assertEqual(41, 42, MESSAGE); "
            "§ @unittest.skip('not ready')\n def test_NAME(self): pass"
        )
        _write(folder, cases, "test_GROUP.py", "import unittest\nclass GROUP(unittest.TestCase):", forms)
        return f"{sys.executable} -m {command}"

    return project


def _javascript(imports: str, ending: str, command: str) -> Callable[[Path, list[Case]], str]:
    def project(folder: Path, cases: list[Case]) -> str:
        forms = (
            "it('NAME', () => {\nBODY\n});§console.log(LOG);\n§throw new TypeError(MESSAGE);§it.skip('NAME', () => {});"
        )
        _write(folder, cases, f"test/GROUP.test.{ending}", imports + "\ndescribe('GROUP', () => {", forms, "});")
        (folder / "package.json").write_text("{}")
        return command

    return project


def _go(folder: Path, cases: list[Case]) -> str:
    head = "func Test_NAME(t *testing.T) {"
    forms = f'{head}\nBODY\n}}§t.Log(LOG)\n§t.Fatal(MESSAGE)§{head} t.Skip("later") }}'
    _write(folder, cases, "GROUP/GROUP_test.go", 'package GROUP\nimport "testing"', forms)
    (folder / "go.mod").write_text("module example.com/shop\n")
    return "go test -v -vet=off ./..."


def _cargo(folder: Path, cases: list[Case]) -> str:
    forms = "#[test] fn NAME() {\nBODY\n}§println!(LOG);\n§assert_eq!(41, 42, MESSAGE);§#[test] #[ignore] fn NAME() {}"
    _write(folder, cases, "src/GROUP.rs", "", forms)
    groups = "".join(f"mod {group};\n" for group in dict.fromkeys(case.group for case in cases))
    (folder / "src/lib.rs").write_text("#![allow(non_snake_case)]\n" + groups)
    (folder / "Cargo.toml").write_text('[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n')
    return "RUST_BACKTRACE=1 cargo test --offline"


def _java(folder: Path, cases: list[Case]) -> None:
    forms = (
        "@Test public void NAME() {\nBODY\n}§System.out.println(LOG);\n§Assert.assertEquals(MESSAGE, 42, 41);"
        "§@Ignore @Test public void NAME() {}"
    )
    head = "package shop;\nimport org.junit.*;\npublic class GROUPTest {"
    _write(folder, cases, "src/test/java/shop/GROUPTest.java", head, forms, "}")


def _maven(folder: Path, cases: list[Case]) -> str:
    """Uses Debian's offline repository."""
    _java(folder, cases)
    plugins = "".join(
        f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"
        for name, version in (("resources", "3.3.0"), ("compiler", "3.10.1"), ("surefire", "2.22.3"))
    )
    (folder / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId>"
        "<version>1</version><properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11"
        "</maven.compiler.target></properties><dependencies><dependency><groupId>junit</groupId><artifactId>junit"
        f"</artifactId><version>4.x</version></dependency></dependencies><build><plugins>{plugins}</plugins></build></project>"
    )
    return "mvn -B -o -Dmaven.repo.local=/usr/share/maven-repo test"


def _gradle(folder: Path, cases: list[Case]) -> str:
    _java(folder, cases)
    (folder / "build.gradle").write_text(
        "plugins { id 'java' }\n"
        "dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }\n"
        "test.testLogging { events 'passed', 'failed', 'skipped'; exceptionFormat = 'full' }\n"
    )
    return "gradle --offline --no-daemon --console=plain test"


def _rspec(folder: Path, cases: list[Case]) -> str:
    forms = "it 'NAME' do\nBODY\nend§puts LOG\n§expect(41).to eq(42), MESSAGE§xit 'NAME' do end"
    _write(folder, cases, "spec/GROUP_spec.rb", "describe 'GROUP' do", forms, "end")
    return "rspec --format documentation"


def _minitest(folder: Path, cases: list[Case]) -> str:
    forms = "def test_NAME\nBODY\nend§puts LOG\n§assert_equal 42, 41, MESSAGE§def test_NAME; skip; end"
    _write(folder, cases, "GROUP_test.rb", "require 'minitest/autorun'\nclass GROUP < Minitest::Test", forms, "end")
    return """ruby -e 'Dir["./*_test.rb"].each { require _1 }' -- -v"""


def _phpunit(folder: Path, cases: list[Case]) -> str:
    forms = (
        "function test_NAME() {\nBODY\n$this->assertTrue(true); }§echo LOG, PHP_EOL;\n"
        "§$this->assertSame(42, 41, MESSAGE);§function test_NAME() { $this->markTestSkipped(); }"
    )
    _write(
        folder, cases, "tests/GROUPTest.php", "<?php class GROUPTest extends PHPUnit\\Framework\\TestCase {", forms, "}"
    )
    return "phpunit --debug tests"


def _ctest(folder: Path, cases: list[Case]) -> str:
    tests = (
        f"add_test({one.name} sh -c \"echo '{one.log}\n{one.message}'; exit {int(bool(one.message))}\")"
        for one in cases
    )
    (folder / "CMakeLists.txt").write_text("\n".join(["project(shop NONE)", "enable_testing()", *tests]))
    return f"cmake . >{os.devnull} 2>&1; ctest --output-on-failure"


_NODE = "import {describe, it} from 'node:test';"
PROJECTS = {
    "pytest": _python("pytest -v -p no:cacheprovider"),
    "pytest-dots": _python("pytest -p no:cacheprovider"),
    "pytest-xdist": _python("pytest -v -n 2 -p no:cacheprovider"),
    "pytest-summary": _python("pytest -q -rA -p no:cacheprovider"),
    "unittest": _python("unittest -v"),
    "jest": _javascript("", "js", "jest --verbose"),
    "vitest": _javascript("import {describe, it} from 'vitest';", "mjs", "vitest run --reporter=verbose"),
    "mocha": _javascript("", "js", "mocha"),
    "node": _javascript(_NODE, "mjs", "node --test --test-reporter=spec"),
    "tap": _javascript(_NODE, "mjs", "node --test --test-reporter=tap"),
    "go": _go,
    "cargo": _cargo,
    "maven": _maven,
    "gradle": _gradle,
    "rspec": _rspec,
    "minitest": _minitest,
    "phpunit": _phpunit,
    "ctest": _ctest,
}
