apiVersion: v2
name: stackyard
description: Runs Pulumi stacks on request, on Temporal
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
