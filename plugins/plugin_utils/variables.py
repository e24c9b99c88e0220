"""Picks named variables out of hosts. Passing all of hostvars would be slow, and leak secrets."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError, AnsibleUndefinedVariable

# The binary takes a leftover template for an undefined reference, and minds only if it needs it.
UNDEFINED = "{{ undefined }}"
VAULT_TYPES = ("AnsibleVaultEncryptedUnicode", "EncryptedString")


def plain(value: object) -> Any:
    """Return a value as data that JSON can hold."""
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(entry) for entry in value]
    return str(value)


class Picker:
    """Gives each host's variables as that host would see them in this task."""

    def __init__(self, task: Any, templar: Any, task_vars: Mapping[str, Any]) -> None:
        """Start with no host read."""
        self.vaulted: set[str] = set()
        self._manager = task.get_variable_manager()
        self._templar = templar.copy_with_new_env(available_variables={})
        self._hosts: dict[str, dict[str, Any]] = {}
        block = task._parent
        while not hasattr(block, "_play"):
            block = block._parent
        # Unlike hostvars, this scope has the play's and the roles' variables.
        self._scope = {
            "play": block._play,
            "task": task,
            "_hosts": task_vars.get("ansible_play_batch"),
            "_hosts_all": task_vars.get("ansible_play_hosts_all"),
        }
        if "include_delegate_to" in inspect.signature(self._manager.get_vars).parameters:
            self._scope["include_delegate_to"] = False
        loop_variable = task_vars.get("ansible_loop_var")
        self._loop = {loop_variable: task_vars[loop_variable]} if loop_variable else {}

    def join(self, groups: Mapping[str, list[str]]) -> None:
        """Put hosts in groups. Each task runs in a process of its own, so no other sees this."""
        inventory = self._manager._inventory
        for group, hosts in groups.items():
            if group not in inventory.groups:
                inventory.add_group(group)
                inventory.groups["all"].add_child_group(inventory.groups[group])
            for host in hosts:
                inventory.groups[group].add_host(inventory.get_host(host))

    def pick(self, hosts: list[str], paths: list[str]) -> dict[str, dict[str, Any]]:
        """Return, for each host, those of the dotted paths that it has."""
        split = [path.split(".") for path in paths]
        return {host: self._pick_from(host, split) for host in hosts}

    def _pick_from(self, host: str, paths: list[list[str]]) -> dict[str, Any]:
        if host not in self._hosts:
            found = self._manager._inventory.get_host(host)
            self._hosts[host] = {**self._manager.get_vars(host=found, **self._scope), **self._loop}
        scope = self._hosts[host]
        facts = scope.get("ansible_facts", {})
        picked: dict[str, Any] = {}
        for name, *keys in paths:
            if name in scope:
                value = scope[name]
            elif name.startswith("ansible_") and name.removeprefix("ansible_") in facts:
                value = facts[name.removeprefix("ansible_")]
            else:
                continue
            try:
                self._copy(picked, [name, *keys], value, scope)
            except AnsibleError as error:
                message = f"{host}: {name} cannot be rendered: {error}"
                raise AnsibleActionFail(message) from None
        return picked

    def _copy(
        self, into: dict[str, Any], path: list[str], value: object, scope: dict[str, Any]
    ) -> None:
        name, *keys = path
        if not keys or not isinstance(value, Mapping):
            value = self._render(value, scope)
        if not keys or not isinstance(value, Mapping):
            into[name] = value
        elif keys[0] in value:
            self._copy(into.setdefault(name, {}), keys, value[keys[0]], scope)

    def _render(self, value: object, scope: dict[str, Any]) -> Any:
        if type(value).__name__ in VAULT_TYPES:
            self.vaulted.add(str(value))
        elif isinstance(value, Mapping):
            return {str(key): self._render(entry, scope) for key, entry in value.items()}
        elif isinstance(value, list):
            return [self._render(entry, scope) for entry in value]
        elif isinstance(value, str) and "{" in value:
            self._templar.available_variables = scope
            try:
                value = self._templar.template(value)
            except AnsibleUndefinedVariable:
                return UNDEFINED
        return plain(value)
