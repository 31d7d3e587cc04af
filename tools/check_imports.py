"""Fails if the Rust files of a crate have an import cycle.

A name counts as coming from the file that defines it, whichever module re-exports it.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]

COMMENT_OR_STRING = re.compile(r"""//[^\n]*|'(?:\\.|[^\\'])'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
USE = re.compile(r"^\s*(pub(?:\(\w+\))? )?use ([^;]+);", re.MULTILINE)


def paths_in(tree: str) -> Iterator[Module]:
    """Expands `a::{b, c::d}` into `a::b` and `a::c::d`."""
    inner = re.search(r"([\w:]*)\{([^{}]*)\}", tree)
    if inner is None:
        yield from (tuple(path.split()[0].split("::")) for path in tree.split(",") if path.strip())
        return
    expanded = ",".join(inner[1] + part.strip() for part in inner[2].split(",") if part.strip())
    yield from paths_in(tree[: inner.start()] + expanded + tree[inner.end() :])


def find_cycle(source: Path) -> list[Path]:
    """Returns one import cycle among a crate's files, or an empty list. Tests may import anything."""
    files: dict[Module, Path] = {}
    for file in source.rglob("*.rs"):
        parts = file.relative_to(source).with_suffix("").parts
        if parts[-1] != "tests":
            files[parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts] = file
    imports: dict[Module, list[Module]] = {}
    exports: dict[Module, dict[str, Module]] = {}
    for module, file in files.items():
        code = COMMENT_OR_STRING.sub("", file.read_text()).split("#[cfg(test)]\nmod tests {")[0]
        uses = [(bool(use[1]), path) for use in USE.finditer(code) for path in paths_in(use[2])]
        exports[module] = {path[-1]: path for _, path in uses}
        inline = re.findall(r"\w+(?:::\w+)+", USE.sub("", code))
        imports[module] = [path for public, path in uses if not public]
        imports[module] += [tuple(path.split("::")) for path in inline]

    def defining(module: Module, path: Module) -> Module | None:
        """Returns the module that defines `path`, or None if it is in another crate."""
        for index, name in enumerate(path):
            if name in ("crate", "super", "self"):
                module = {"crate": (), "super": module[:-1], "self": module}[name]
            elif (*module, name) in files:
                module = (*module, name)
            elif name in exports[module] and exports[module][name][0] != name:
                return defining(module, exports[module][name] + path[index + 1 :])
            else:
                return module if index > 0 else None
        return module

    graph = {
        files[module]: {
            files[found]
            for path in paths
            if (found := defining(module, path)) is not None and found != module
        }
        for module, paths in imports.items()
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []


if __name__ == "__main__":
    cycles = [cycle for source in Path("crates").glob("*/src") if (cycle := find_cycle(source))]
    for cycle in cycles:
        print("import circle:", " -> ".join(map(str, cycle)))
    sys.exit(bool(cycles))
