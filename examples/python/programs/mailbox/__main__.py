"""An ordinary Pulumi project. Nothing in it knows about Stackyard."""
import pulumi

from folders import Mailbox

config = pulumi.Config()
mailbox = Mailbox(
    "mailbox",
    folder=f"{config.require('root')}/{pulumi.get_stack()}",
    quota=config.require_int("quota"),
    password=config.require_secret("password"),
)

pulumi.export("folder", mailbox.folder)
pulumi.export("quota", mailbox.quota)
