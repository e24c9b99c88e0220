"""Runs the binary on a task's target, where it is uploaded once and then found by its checksum."""

from __future__ import annotations

import hashlib
import json
import re
from shlex import quote
from typing import Any

from ansible.errors import AnsibleActionFail

from . import binaries

# Sets $dir to a directory that only this user can write in. A service account may have no home.
FIND_DIR = """mask=$(umask); umask 077
top=$HOME/.ansible/sanmint
if [ -n {chosen} ]; then top={chosen}/sanmint-$(id -u)
elif ! [ -O "$HOME" ] || ! mkdir -p "$top" 2>/dev/null; then top=/var/tmp/sanmint-$(id -u); fi
mkdir -p "$top" || exit
if [ -L "$top" ] || ! [ -O "$top" ]; then echo "$top belongs to another user" >&2; exit 1; fi
dir=$top/{checksum}-$(uname -s)-$(uname -m)
"""
# The input is read to its end, because ssh fails when a pipe closes early.
RUN = """for name in {programs}; do
  if ! [ -f "$dir/$name" ]; then cat >/dev/null; echo "sanmint-needs $(uname -sm)"; exit; fi
done
umask "$mask"
exec "$dir/sanmint" ansible-module {module}
"""
UPLOAD = """mkdir -p "$dir" && cat >"$dir/$$" && [ $(wc -c <"$dir/$$") -eq {size} ] &&
  chmod 700 "$dir/$$" && mv -f "$dir/$$" "$dir"/{name} || {{ rm -f "$dir/$$"; exit 1; }}
"""


def result_of(stdout: str, stderr: str) -> dict[str, Any]:
    """Return the line of JSON that the binary printed, among whatever a login adds."""
    for line in reversed(stdout.split("\n")):
        try:
            result = json.loads(line)
        except ValueError:
            continue
        if isinstance(result, dict):
            return result
    message = f"sanmint gave no result: {(stderr or stdout).strip()[-2000:]}"
    if "Permission denied" in message:
        message += "\n  hint: if that file system is mounted noexec, set sanmint_cache_dir"
    raise AnsibleActionFail(message)


class Target:
    """The machine that an action's connection leads to."""

    def __init__(self, action: Any, cache_dir: str) -> None:
        """Keep the binary under cache_dir, or where that is empty, in the user's home."""
        self._action = action
        self._cache_dir = cache_dir
        become = action._connection.become
        # Without a password prompt, sudo leaves standard input alone whatever pipelining says.
        self._pipes = (
            not become
            or action._is_pipelining_enabled("new")
            or (become.name == "sudo" and not become.expect_prompt())
        )

    def run(self, module: str, request: bytes, signers: list[str]) -> dict[str, Any]:
        """Run a module, and return its result."""
        here = binaries.controller()
        main = binaries.require(here)
        wanted = [binaries.MAIN, *(f"sanmint-signer-{name}" for name in signers)]
        # A plugin that the collection lacks is looked for on the target's PATH.
        programs = [name for name in wanted if "/" not in name and binaries.find(here, name)]
        if self._action._connection.transport == "local" and not self._action._connection.become:
            done = self._send(f"exec {quote(str(main))} ansible-module {module}", request)
            return result_of(done["stdout"], done["stderr"])

        checksum = hashlib.sha256(main.read_bytes()).hexdigest()[:16]
        find_dir = FIND_DIR.format(chosen=quote(self._cache_dir), checksum=checksum)

        def attempt(names: list[str]) -> dict[str, Any]:
            run = RUN.format(programs=" ".join(map(quote, names)), module=module)
            return self._send(find_dir + run, request)

        done = attempt(programs)
        if lacking := re.search(r"^sanmint-needs (\S+) (\S+)", done["stdout"], re.MULTILINE):
            platform = binaries.platform_of(*lacking.groups())
            done = attempt(self._upload(find_dir, platform, programs))
        return result_of(done["stdout"], done["stderr"])

    def _upload(self, find_dir: str, platform: str, programs: list[str]) -> list[str]:
        """Upload those of the programs that exist for the platform, and return their names."""
        binaries.require(platform)
        paths = {name: path for name in programs if (path := binaries.find(platform, name))}
        for name, path in paths.items():
            data = path.read_bytes()
            done = self._send(find_dir + UPLOAD.format(size=len(data), name=quote(name)), data)
            if done["rc"] != 0:
                message = f"cannot upload {name}: {(done['stderr'] or done['stdout']).strip()}"
                raise AnsibleActionFail(message)
        return list(paths)

    def _send(self, script: str, data: bytes) -> dict[str, Any]:
        """Run a script with data as its standard input, which no log or process list shows."""
        action = self._action
        command = f"/bin/sh -c {quote(script)}"
        done: dict[str, Any]
        if self._pipes:
            done = action._low_level_execute_command(command, in_data=data)
            if "must have a tty" not in done["stderr"]:
                return done
            self._pipes = False
        shell = action._connection._shell
        directory = shell.tmpdir or action._make_tmp_path()
        file = action._transfer_data(shell.join_path(directory, "input"), data)
        action._fixup_perms2([directory, file])
        done = action._low_level_execute_command(f"{command} <{quote(file)}")
        return done
