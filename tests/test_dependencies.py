"""pyproject.toml and the lock, against what the source imports."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
EXTRAS = PYPROJECT["project"]["optional-dependencies"]


def by_name(*lists):
    requirements = [Requirement(line) for lines in lists for line in lines if not line.startswith("#")]
    return {canonicalize_name(each.name): each for each in requirements}


REQUIRED = by_name(PYPROJECT["project"]["dependencies"])
OPTIONAL = by_name(*(lines for extra, lines in EXTRAS.items() if extra != "dev"))


def imported_by(*folders):
    """Distributions, including those imported inside functions. One that is not installed goes by its module's name."""
    modules = set()
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.split(".")[0])
    providers = packages_distributions() | {"google": ["protobuf"]}  # several distributions share that folder
    modules -= {*sys.stdlib_module_names, "evenvox", "espeak_host"}  # a script of ours, which its neighbour imports
    return {canonicalize_name(providers.get(module, [module])[0]) for module in modules}


def test_what_is_imported_is_declared_and_what_is_declared_is_imported():
    product, bench = imported_by("batching", "clients", "engine", "server"), imported_by("bench")
    undeclared = product - {*REQUIRED, *OPTIONAL} | bench - {*REQUIRED, *by_name(*EXTRAS.values())}
    unused = {*REQUIRED, *OPTIONAL} - product - bench
    # A CUDA build of torch brings the triton that it needs, and the qwen-tts peer has an environment of its own.
    # Starlette imports python-multipart for us, without requiring it.
    assert (undeclared, unused) == ({"qwen-tts", "triton"}, {"python-multipart"})


def test_every_dependency_is_capped():
    declared = (REQUIRED | OPTIONAL).items()
    uncapped = {name for name, each in declared if not {"<", "~="} & {part.operator for part in each.specifier}}
    assert uncapped == {"regex"}


def test_the_lock_pins_every_dependency_within_its_range():
    """If this fails, run scripts/lock."""
    lock = by_name((ROOT / "constraints.txt").read_text().splitlines())
    for name, declared in (by_name(EXTRAS["dev"]) | OPTIONAL | REQUIRED).items():
        if name not in ("evenvox", "flash-attn"):  # flash-attn is compiled against the torch that is there
            (pin,) = lock[name].specifier
            assert pin.operator == "=="
            assert pin.version in declared.specifier
