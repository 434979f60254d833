import ast
from pathlib import Path

import mvtrack

PACKAGE = Path(mvtrack.__file__).parent

# A part imports only those before it. The small modules at the top that are not listed come first of all.
ORDER = [
    *("geometry", "tables", "presence", "backends", "zones", "io", "nets", "metrics"),
    *("detect", "track", "appearance", "observe", "inputs"),
    *("calibrate", "associate", "finish", "edits", "report"),
    *("windows", "pipeline", "live", "evaluation", "simulate", "train", "api", "cli", "__main__"),
]
AGAINST_THE_ORDER = {
    ("geometry", "tables"),  # `Result` holds a `Rig`, and geometry reads an `Observation`
    ("tables", "zones"),  # `Result` holds the `Counts`
}


def imports():
    """Each module with each name in mvtrack that it imports, inside functions too."""
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (prefix + each.name for each in node.names):
                    if name.startswith("mvtrack."):
                        yield path.relative_to(PACKAGE).with_suffix(""), name.split(".")[1]


def test_imports_flow_one_way():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(ORDER)
    rank = {part: place for place, part in enumerate(ORDER)}
    assert not [
        f"{module} imports {part}"
        for module, part in imports()
        if rank.get(part, -1) > rank.get(module.parts[0], -1)
        and (module.parts[0], part) not in AGAINST_THE_ORDER
    ]
