image:
  # Build it from deploy/Containerfile, and push it where the cluster can pull it. The team and the
  # nodes must run the same build, and the target `cuda` if they compile for GPUs.
  repository: stencild
  tag: cuda
  pullPolicy: IfNotPresent
  pullSecrets: []

port: 7433

metrics:
  # They have neither TLS nor authentication, and every pod of the cluster can read them.
  enabled: true
  port: 9433

team:
  # Each holds a share of the keys.
  replicas: 1
  # A Secret with tls.crt, tls.key and access.
  secret: stencild
  # The type of the Service through which clients reach any one of the replicas.
  serviceType: ClusterIP
  storage: 20Gi
  storageClassName: ""
  # Options of the daemon, as in its configuration file.
  options:
    cache-size: 16GiB
  resources:
    requests: {cpu: "2", memory: 4Gi}
  nodeSelector: {}
  tolerations: []

node:
  enabled: true
  # A Secret with tls.crt, tls.key and access, and with ca.crt and token to reach the team's cache.
  secret: stencild
  # The daemon holds these GPUs for its jobs. If models run in pods of their own, and need the
  # daemon only to compile, give it none.
  gpus: 1
  # Set this, usually to "nvidia", if NVIDIA's container runtime is not the cluster's default.
  runtimeClassName: ""
  options:
    cache-size: 2GiB
  resources:
    requests: {cpu: 500m, memory: 1Gi}
  nodeSelector:
    nvidia.com/gpu.present: "true"
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
