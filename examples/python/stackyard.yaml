# Each folder in programs/ that has a Pulumi.yaml is a program.
programs: programs
