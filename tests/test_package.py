import ast
import configparser
import re
import sys
from fnmatch import fnmatch
from importlib.metadata import packages_distributions
from pathlib import Path

import mvtrack

ROOT = Path(__file__).parent.parent
FILES = [path for path in Path(mvtrack.__file__).parent.rglob("*.*") if "__pycache__" not in path.parts]
SETUP = configparser.ConfigParser()
SETUP.read(ROOT / "setup.cfg")


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
            yield from (name.partition(".")[0] for name in names)


def test_the_requirements_are_what_the_package_imports():
    modules = {module for path in FILES if path.suffix == ".py" for module in imported_by(path)}
    providers = packages_distributions()
    needed = [
        {name.lower().replace("_", "-") for name in providers[module]}
        for module in modules - sys.stdlib_module_names - {"mvtrack"}
    ]
    listed = set(re.findall(r"^[\w-]+", SETUP["options"]["install_requires"], re.MULTILINE))
    assert all(names & listed for names in needed) and listed <= set().union(*needed)


def test_every_file_of_the_package_ships():
    patterns = ["*.py", *SETUP["options.package_data"]["*"].split(", ")]
    for path in FILES:
        assert any(fnmatch(path.name, pattern) for pattern in patterns), path
        assert (path.parent / "__init__.py").exists(), path
