{{- if .Values.node.enabled }}
{{- $team := include "stencild.name" (dict "root" . "tier" "team") }}
{{- $args := list "--ca-file=/run/secrets/stencild/ca.crt" "--token-file=/run/secrets/stencild/token" }}
{{- range until (int .Values.team.replicas) }}
{{- $host := printf "%s-%d.%s-pods.%s.svc" $team . $team $.Release.Namespace }}
{{- $args = append $args (printf "--upstream=%s:%d" $host (int $.Values.port)) }}
{{- end }}
{{- $resources := deepCopy .Values.node.resources }}
{{- if gt (int .Values.node.gpus) 0 }}
{{- $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" .Values.node.gpus)) }}
{{- end }}
{{- $node := dict "root" . "tier" "node" "args" $args "resources" $resources }}
{{- $_ := set $node "secrets" (list "tls.crt" "tls.key" "access" "ca.crt" "token") }}
{{- $_ := set $node "volumes" (list (dict "name" "cache" "emptyDir" dict)) -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "stencild.name" $node }}
  labels:
    {{- include "stencild.labels" $node | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "stencild.labels" $node | nindent 6 }}
  template:
    {{- include "stencild.pod" $node | nindent 4 }}
---
# Leads each pod to the daemon on its own node.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "stencild.name" $node }}
  labels:
    {{- include "stencild.labels" $node | nindent 4 }}
spec:
  internalTrafficPolicy: Local
  selector:
    {{- include "stencild.labels" $node | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.port }}}
{{- end }}
