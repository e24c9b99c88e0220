# ruff: noqa: INP001, CPY001  # a script that Go tests run; LICENSE covers it
"""Answer questions about inventories with real Ansible.

Standard input has one JSON question a line, and standard output one answer a line.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ansible import context, template
from ansible.inventory.manager import InventoryManager
from ansible.module_utils.common.collections import ImmutableDict
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultSecret
from ansible.plugins import loader as plugin_loader
from ansible.template import Templar
from ansible.utils.vars import load_extra_vars
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager

if TYPE_CHECKING:
    from ansible.inventory.group import Group


def printed(value: object) -> object:
    """Return the value with each scalar as a template prints it."""
    if isinstance(value, Mapping):
        return {str(key): printed(entry) for key, entry in value.items()}
    if isinstance(value, (list, tuple)):
        return [printed(entry) for entry in value]
    return "" if value is None else str(value)


def render(templar: Templar, definition: object) -> dict[str, object]:
    """Return a variable's value, or why it has none."""
    try:
        return {"value": printed(templar.template(definition))}
    except Exception as error:  # noqa: BLE001  # any failure is the answer
        return {"error": f"{type(error).__name__}: {error}"}


def has_stable_order(group: Group) -> bool:
    """Tell whether the order of the hosts does not depend on that of a Python set."""
    return sum(1 for child in group.get_descendants() if child.child_groups) <= 1


def limited(inventory: InventoryManager, pattern: str) -> list[str]:
    """Return the hosts that --limit leaves, and none where it fails."""
    inventory.subset(pattern)
    try:
        return sorted(str(host.name) for host in inventory.get_hosts())
    except Exception:  # noqa: BLE001  # any failure is the answer
        return []
    finally:
        inventory.subset(None)


def answer(question: dict[str, Any]) -> dict[str, object]:
    """Load one inventory, and render its variables as a task would."""
    trust = getattr(template, "trust_as_template", str)  # as the command line does
    extra_vars = tuple(map(trust, question["extraVars"] or ()))
    context.CLIARGS = ImmutableDict(extra_vars=extra_vars)
    vars(load_extra_vars).clear()  # it remembers its first result
    loader = DataLoader()
    loader.set_vault_secrets([("default", VaultSecret(question["password"].encode()))])
    inventory = InventoryManager(loader, question["sources"])
    manager = VariableManager(loader, inventory)
    HostVars(inventory, manager, loader)
    values = {}
    for name, host in inventory.hosts.items():
        if question["only"] not in {"", name}:
            continue
        variables = manager.get_vars(host=host)
        templar = Templar(loader=loader, variables=variables)
        wanted = (key for key in question["variables"] if key in variables)
        values[name] = {key: render(templar, variables[key]) for key in wanted}
    groups = inventory.groups
    return {
        "hosts": list(inventory.hosts),
        "groups": inventory.get_groups_dict(),
        "stable": [name for name in groups if has_stable_order(groups[name])],
        "values": values,
        "limits": [limited(inventory, pattern) for pattern in question["limits"] or ()],
    }


def main() -> None:
    """Answer until the questions end."""
    if hasattr(plugin_loader, "init_plugin_loader"):
        plugin_loader.init_plugin_loader()
    with os.fdopen(os.dup(sys.stdout.fileno()), "w") as answers:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        for line in sys.stdin:
            try:
                result = answer(json.loads(line))
            except Exception as error:  # noqa: BLE001  # any failure is the answer
                result = {"error": f"{type(error).__name__}: {error}"}
            answers.write(json.dumps(result) + "\n")


if __name__ == "__main__":
    main()
