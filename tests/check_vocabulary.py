"""Checks names and prose against the word lists in vocabulary.ini.

Usage: check_vocabulary.py [PATH...]
"""

import ast
import configparser
import re
import subprocess
import sys
from pathlib import Path

WORD_LISTS = configparser.ConfigParser()
WORD_LISTS.read(Path(__file__).with_name("vocabulary.ini"))
VERBS = set(WORD_LISTS["words"]["verbs"].split())
BANNED_EVERYWHERE = set(WORD_LISTS["words"]["banned"].split())
BANNED_IN_NAMES = BANNED_EVERYWHERE | set(WORD_LISTS["words"]["banned_in_names"].split())

CONVENTIONAL_NAME = re.compile(r"__\w+__|main|wtsync|setup|teardown|parallel_marker_\w+|do_[A-Z]+|pytest_\w+")
NOUN_DECORATOR = re.compile(r"property|setter|fixture")
SHELL_FUNCTION = re.compile(r"\s*(?:_?pm_|_wtsync_)?(\w+)\(\) *[{(]")
SHELL_ASSIGNMENT = re.compile(r"(?:^\s*|\blocal (?:\S+ )*?)([a-z_]\w*)(?==| |$)")
# Stored keys, file names and other programs' terms are quoted as one token.
QUOTED_TOKEN = re.compile(r"""`[^`]*`|"[^\s"]*"|'[^\s']*'""")


def split_words(text):
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)]


def list_python_names(source):
    """Yield the line number and name of each definition, and whether it must start with a verb."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef):
            decorators = " ".join(map(ast.unparse, node.decorator_list))
            if not node.name.startswith("test_"):
                yield node.lineno, node.name, not NOUN_DECORATOR.search(decorators)
        elif isinstance(node, ast.ClassDef):
            yield node.lineno, node.name, False
        elif isinstance(node, ast.arg):
            yield node.lineno, node.arg, False
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.lineno, node.id, False


def list_shell_names(source):
    """Yield the same as list_python_names, for a shell script."""
    for line_number, line in enumerate(source.splitlines(), 1):
        if definition := SHELL_FUNCTION.match(line):
            yield line_number, definition[1], True
        elif "=" in line or "local " in line:
            for name in SHELL_ASSIGNMENT.findall(line):
                yield line_number, name, False


def find_violations(path):
    source = path.read_text()
    for line_number, line in enumerate(source.splitlines(), 1):
        for word in BANNED_EVERYWHERE.intersection(split_words(QUOTED_TOKEN.sub("", line))):
            yield line_number, f"{word!r} is not a technical term"
    if path.suffix == ".md":
        return
    list_names = list_python_names if path.suffix == ".py" else list_shell_names
    for line_number, name, requires_verb in list_names(source):
        words = split_words(name)
        if BANNED_IN_NAMES.intersection(words):
            yield line_number, f"the name {name} contains a banned word"
        if requires_verb and not VERBS.intersection(words[:1]) and not CONVENTIONAL_NAME.fullmatch(name):
            yield line_number, f"the function name {name} does not start with a listed verb"


def main():
    command = ["git", "-c", "safe.directory=*", "ls-files", "-co", "--exclude-standard", *sys.argv[1:]]
    violations = []
    for path in map(Path, subprocess.check_output(command, text=True).splitlines()):
        if path.suffix in (".py", ".sh", ".bash", ".bats", ".md") and path.exists():
            violations += [f"{path}:{line_number}: {message}" for line_number, message in sorted(find_violations(path))]
    sys.exit("\n".join(violations) or None)


if __name__ == "__main__":
    main()
