"""Runs every module of the collection: the compiled binary, given the variables it asks for."""

from __future__ import annotations

import json
import subprocess
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from ..plugin_utils import binaries, target, variables


class ActionModule(ActionBase):
    """Asks the controller's binary what a task needs, then runs the module on its target."""

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        """Return the module's result."""
        super().run(tmp, task_vars)
        task_vars = task_vars or {}
        name = self._task.resolved_action.rpartition(".")[2]
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        play = {
            "groups": variables.plain(task_vars["groups"]),
            "limit": task_vars.get("ansible_limit") or "",
            "environment": {key: str(value) for key, value in environment.items()},
        }
        request = {
            **variables.plain(self._task.args),
            "_ansible_check_mode": bool(self._task.check_mode),
            "_ansible_diff": bool(self._task.diff),
            "_sanmint": play,
        }

        picker = variables.Picker(self._task, self._templar, task_vars)
        order: dict[str, Any] = {"final": False}
        while not order["final"]:
            order = self._prepare(name, request)
            if order.get("failed"):
                return order
            picker.join(order["join"])
            play["hostvars"] = picker.pick(order["hosts"], order["variables"])
            play["vaulted"] = sorted(picker.vaulted)
        play.update(order["attach"])
        cache_dir = self._templar.template(task_vars.get("sanmint_cache_dir", ""))
        machine = target.Target(self, str(cache_dir))
        try:
            return machine.run(name, json.dumps(request).encode(), order["signers"])
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def _prepare(self, name: str, request: dict[str, Any]) -> dict[str, Any]:
        program = binaries.require(binaries.controller())
        try:
            done = subprocess.run(
                [program, "ansible-prepare", name],
                input=json.dumps(request),
                capture_output=True,
                encoding="utf-8",
                cwd=self._loader.get_basedir(),
                check=False,
            )
        except OSError as error:
            message = f"cannot run {program} on the controller: {error}"
            raise AnsibleActionFail(message) from None
        return target.result_of(done.stdout, done.stderr)
