"""The names in the installed C++ headers. Listing them takes Clang, and checking them does not."""

import json
import subprocess

_NAMED = {
    "FunctionDecl",
    "FunctionTemplateDecl",
    "VarDecl",
    "TypeAliasDecl",
    "CXXMethodDecl",
    "FieldDecl",
}


def _includes(headers):
    return "".join(f'#include "{each}"\n' for each in headers)


def _compiler(name, prefix):
    return [name, "-xc++", "-std=c++20", "-fsyntax-only", f"-I{prefix}/include/stencild", "-"]


def names(prefix):
    root = prefix / "include/stencild"
    source = _includes(each.relative_to(root) for each in root.rglob("*.h"))
    dump = ["-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=stencild"]
    text = subprocess.check_output(
        [*_compiler("clang++-22", prefix), *dump], input=source, text=True
    )
    while text := text.lstrip():
        node, end = json.JSONDecoder().raw_decode(text)
        text = text[end:]
        if node["kind"] == "NamespaceDecl":
            yield from _declared(node, "", "name")


def _declared(node, scope, role):
    kind, name = node["kind"], node.get("name", "operator")
    if node.get("isImplicit") or name.startswith("operator") or name == "v1":
        return
    is_type = kind == "EnumDecl" or node.get("completeDefinition")
    if kind in _NAMED or is_type:
        yield f"c++ {role} {scope}{name}"
    if kind == "EnumConstantDecl":
        yield f"c++ value {scope}{name}"
    if kind == "NamespaceDecl" or is_type:
        is_public = node.get("tagUsed") != "class"
        for child in node.get("inner", []):
            is_public = (
                child["access"] == "public" if child["kind"] == "AccessSpecDecl" else is_public
            )
            if is_public and "parentDeclContextId" not in child:
                yield from _declared(child, f"{scope}{name}::", "member" if is_type else "name")


def check(prefix, headers, lines):
    """Compiles a use of each name, and returns the compiler's complaints."""
    source = _includes(headers)
    for i, line in enumerate(lines):
        _, role, name = line.split()
        uses = {
            "name": f"namespace probe{i} {{ using {name}; }}",
            "member": f"struct Probe{i} : {name.rpartition('::')[0]} {{ using {name}; }};",
            "value": f"constexpr auto kProbe{i} = {name};",
        }
        source += uses[role] + "\n"
    return subprocess.run(
        _compiler("c++", prefix), input=source, capture_output=True, text=True
    ).stderr
