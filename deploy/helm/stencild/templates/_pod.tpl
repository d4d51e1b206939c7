{{/* These take a dict with `root`, and with `tier`, which is "team" or "node". */}}

{{- define "stencild.name" -}}
{{ .root.Release.Name | trunc 40 | trimSuffix "-" }}-{{ .tier }}
{{- end }}

{{- define "stencild.labels" -}}
app.kubernetes.io/name: stencild
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .tier }}
{{- end }}

{{/* A pod's template. It also takes `args`, `resources`, `secrets` and `volumes`. */}}
{{- define "stencild.pod" -}}
{{- $values := .root.Values }}
{{- $own := index $values .tier -}}
metadata:
  labels:
    {{- include "stencild.labels" . | nindent 4 }}
  {{- if $values.metrics.enabled }}
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: {{ $values.metrics.port | quote }}
  {{- end }}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  # The daemon drains for up to 25 s.
  terminationGracePeriodSeconds: 35
  securityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  {{- with $own.runtimeClassName }}
  runtimeClassName: {{ quote . }}
  {{- end }}
  imagePullSecrets: {{ toJson $values.image.pullSecrets }}
  nodeSelector: {{ toJson $own.nodeSelector }}
  tolerations: {{ toJson $own.tolerations }}
  containers:
    - name: stencild
      image: "{{ $values.image.repository }}:{{ $values.image.tag }}"
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args:
        - --listen=unix:/run/stencild/socket
        - --listen=0.0.0.0:{{ $values.port }}
        - --cache-dir=/var/cache/stencild/cache
        - --server-cert=/run/secrets/stencild/tls.crt
        - --server-key=/run/secrets/stencild/tls.key
        - --access-file=/run/secrets/stencild/access
        {{- if $values.metrics.enabled }}
        - --metrics-listen=0.0.0.0:{{ $values.metrics.port }}
        - --public-metrics
        {{- end }}
        {{- range .args }}
        - {{ quote . }}
        {{- end }}
        {{- range $name, $value := $own.options }}
        {{- /* As text, a large number would get an exponent. */}}
        - {{ printf "--%s=%s" $name (kindIs "string" $value | ternary $value (toJson $value)) | quote }}
        {{- end }}
      ports:
        - {name: grpc, containerPort: {{ $values.port }}}
        {{- if $values.metrics.enabled }}
        - {name: metrics, containerPort: {{ $values.metrics.port }}}
        {{- end }}
      # The kubelet's own gRPC probe has no TLS, so these ask on the socket.
      {{- range $probe, $failures := dict "startupProbe" 60 "readinessProbe" 1 "livenessProbe" 12 }}
      {{ $probe }}:
        exec: {command: [stencilctl, health]}
        periodSeconds: 5
        timeoutSeconds: 6
        failureThreshold: {{ $failures }}
      {{- end }}
      resources: {{ toJson .resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: cache, mountPath: /var/cache/stencild}
        - {name: socket, mountPath: /run/stencild}
        - {name: secrets, mountPath: /run/secrets/stencild, readOnly: true}
  volumes:
    - {name: socket, emptyDir: {}}
    - name: secrets
      secret:
        secretName: {{ required (printf "%s.secret must name a Secret" .tier) $own.secret | quote }}
        defaultMode: 0440
        items:
          {{- range .secrets }}
          - {key: {{ . }}, path: {{ . }}}
          {{- end }}
    {{- range .volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
