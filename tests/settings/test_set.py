"""`wtsync set` for every kind of key."""

import json

import pytest

from support.sandbox import write_file
from wtsync.settings.arguments import list_short_keys


def test_every_key_is_written_with_its_type(sandbox):
    group = {"source": "a", "mirrors": ["b"]}
    cases = {
        "baseRef": (["1234567"], "1234567"),
        "branch": (["dev/{name}"], "dev/{name}"),
        "sparsePaths": (["src"], ["src"]),
        "symlinkDirs": (["a", "b c"], ["a", "b c"]),
        "rebuildable": (['["dist"]'], ["dist"]),
        "createHook": (["echo ."], "echo ."),
        "removeHook": (["true"], "true"),
        "install": (["[]"], []),
        "setup": (["a", "b"], ["a", "b"]),
        "teardown": (['"quoted"'], '"quoted"'),
        "check": (["[ -f x ]"], "[ -f x ]"),
        "checkTimeout": (["60"], 60),
        "checkOnStop": (["false"], False),
        "spares": (["0"], 0),
    }
    other_cases = {"mirrors": json.dumps([group]), "lint.off": "*", "lint.offIn": '{"x": ["*"]}'}
    assert {*cases, *other_cases, "notify"} == set(list_short_keys())
    for key, (arguments, _) in cases.items():
        assert "wtsync trust" not in sandbox.run_wtsync("set", key, *arguments).stderr
    for key, argument in other_cases.items():
        sandbox.run_wtsync("set", key, argument)
    assert json.loads((sandbox.main / ".wtsync/settings.json").read_text()) == {
        "worktree": {key: expected for key, (_, expected) in cases.items()},
        "mirrors": [group],
        "lint": {"off": ["*"], "offIn": {"x": ["*"]}},
    }


def test_invalid_keys_and_values_are_rejected_and_nothing_is_written(sandbox):
    for arguments, expected_error in [
        ("baseref head", "Did you mean baseRef?"),
        ("foo 1", "Choose one of: baseRef"),
        ("worktree.spares 17", "an integer from 0 to 16"),
        ("checkOnStop yes", "true or false"),
        ("sparsePaths ../x", "inside the repository"),
        ("notify say done", "Quote a value"),
        ("lint.off nope", "lint has no rule 'nope'"),
        ("mirrors [{}]", 'needs a "source"'),
        ("check", "either a value or --unset"),
    ]:
        assert expected_error in sandbox.run_wtsync("set", *arguments.split(), expect=2).stderr
    sandbox.run_wtsync("set", "--unset", "check")
    assert not (sandbox.main / ".wtsync").exists() and not (sandbox.home / ".wtsync/settings.json").exists()


def test_an_unquoted_command_gets_a_warning(sandbox):
    assert "worktree.check 'npm test'" in sandbox.run_wtsync("set", "check", "npm", "test").stderr
    assert "warning" not in sandbox.run_wtsync("set", "check", "npm test", "pytest").stderr


def test_notify_and_the_user_option_write_only_the_users_file(sandbox):
    sandbox.run_wtsync("set", "notify", "say done")
    sandbox.run_wtsync("set", "--user", "spares", "2", cwd=sandbox.tmp)
    file = sandbox.home / ".wtsync/settings.json"
    assert json.loads(file.read_text()) == {"notify": "say done", "worktree": {"spares": 2}}
    sandbox.run_wtsync("set", "--unset", "notify")
    assert json.loads(file.read_text()) == {"worktree": {"spares": 2}}
    assert not (sandbox.main / ".wtsync").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_invalid_value_is_replaced_in_place_and_grants_no_trust(sandbox, encoding):
    original = '{ "worktree" : {\r\n   "spares" : "two",\r\n   "setup":"touch é" } }'
    file = write_file(sandbox.main / ".wtsync/settings.json", original.encode(encoding))
    assert "wtsync trust" in sandbox.run_wtsync("set", "spares", "2").stderr
    assert file.read_bytes() == original.replace('"two"', "2").encode(encoding)
    assert "not trusted" in sandbox.run_wtsync("new", expect=1).stderr
