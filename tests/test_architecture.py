"""The core names no engine, and imports run one way."""

import ast
import re

from support import ROOT

from synthaccept import registry

LAYERS = [
    "errors values files",
    "text",
    "model schemas",
    "counts",
    "injector curves",
    "registry curvefiles",
    "settings",
    "formats",
    "forcing",
    "injection repository",
    "launchenv pairing rules evidence",
    "execution findings sweep",
    "checking report",
    "cli",
    "__init__ __main__",
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer.split()}
CORE = {
    path: path.relative_to(ROOT / "synthaccept").parts[0].removesuffix(".py")
    for path in ROOT.glob("synthaccept/**/*.py")
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom | ast.Import):
            names = (f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".").split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "synthaccept")


def test_imports_run_downwards():
    upward = [
        (path.name, name)
        for path, own in CORE.items()
        for name in imports(path)
        if name != own and HEIGHT[name] > HEIGHT[own]
    ]
    assert len(CORE) > 50 and upward == []


def test_injectors_know_no_format():
    assert {name for path in ROOT.glob("injectors/*.py") for name in imports(path)} == {
        "counts",
        "errors",
        "injector",
        "model",
        "values",
    }


def test_only_the_help_texts_name_an_engine():
    engines = "|".join(name for injector in registry.built_in() for name in (injector.name, injector.title))
    pattern = re.compile(rf"(?<![a-z])({engines}|tllm)(?![a-z])", re.IGNORECASE)
    assert [path.name for path, part in CORE.items() if part != "cli" and pattern.search(path.read_text())] == []
