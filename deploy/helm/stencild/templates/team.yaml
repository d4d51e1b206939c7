{{- $team := dict "root" . "tier" "team" "resources" .Values.team.resources }}
{{- $_ := set $team "secrets" (list "tls.crt" "tls.key" "access") }}
{{- $name := include "stencild.name" $team -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels:
    {{- include "stencild.labels" $team | nindent 4 }}
spec:
  serviceName: {{ $name }}-pods
  replicas: {{ .Values.team.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "stencild.labels" $team | nindent 6 }}
  template:
    {{- include "stencild.pod" $team | nindent 4 }}
  volumeClaimTemplates:
    - metadata:
        name: cache
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.team.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.team.storage }}
---
# Gives each replica a name, by which it keeps its share of the keys when its address changes.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-pods
  labels:
    {{- include "stencild.labels" $team | nindent 4 }}
spec:
  clusterIP: None
  selector:
    {{- include "stencild.labels" $team | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.port }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels:
    {{- include "stencild.labels" $team | nindent 4 }}
spec:
  type: {{ .Values.team.serviceType }}
  selector:
    {{- include "stencild.labels" $team | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.port }}}
