name: mailbox
runtime: nodejs
description: A tenant's mailbox, kept in a folder
