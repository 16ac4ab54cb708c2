"""A dynamic provider that stands in for a cloud, so that the example needs no account.

It is in a module of its own. Pulumi then stores only its name in the state, and not the path of its file.
"""
import json
from pathlib import Path

import pulumi
from pulumi import dynamic


class MailboxProvider(dynamic.ResourceProvider):
    def create(self, inputs):
        write(inputs)
        return dynamic.CreateResult(inputs["folder"], inputs)

    def diff(self, _id, before, inputs):
        changed = [key for key in ("folder", "quota", "password") if before[key] != inputs[key]]
        return dynamic.DiffResult(changes=bool(changed), replaces=["folder"] if "folder" in changed else [])

    def update(self, _id, _before, inputs):
        write(inputs)
        return dynamic.UpdateResult(inputs)

    def delete(self, _id, before):
        (Path(before["folder"]) / "account.json").unlink(missing_ok=True)


def write(inputs):
    folder = Path(inputs["folder"])
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "account.json").write_text(json.dumps({"quota": inputs["quota"], "password": inputs["password"]}))


class Mailbox(dynamic.Resource):
    folder: pulumi.Output[str]
    quota: pulumi.Output[int]

    def __init__(self, name, folder, quota, password):
        inputs = {"folder": folder, "quota": quota, "password": password}
        super().__init__(MailboxProvider(), name, inputs, pulumi.ResourceOptions(additional_secret_outputs=["password"]))
