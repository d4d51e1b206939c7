apiVersion: v2
name: stencild
description: A team's cache of compiled stencils, and a daemon on each GPU node
type: application
version: 0.2.0
appVersion: 0.2.0
# For a Service that stays on the client's node.
kubeVersion: ">=1.26.0-0"
