name: mailbox
description: A tenant's mailbox, kept as a folder on this machine
runtime:
  name: python
  options:
    virtualenv: venv
config:
  quota:
    type: integer
    default: 100
