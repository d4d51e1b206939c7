# A team's cache on one host. docs/guides/clusters.md says how to fill the folder secrets/ beside
# this file.
name: stencild

services:
  team:
    image: stencild
    build:
      context: ..
      dockerfile: deploy/Containerfile
      # Or cuda, to compile for GPUs too.
      target: cpu
    environment:
      STENCILD_LISTEN: unix:/run/stencild/socket,0.0.0.0:7433
      STENCILD_SERVER_CERT: /run/secrets/stencild/tls.crt
      STENCILD_SERVER_KEY: /run/secrets/stencild/tls.key
      STENCILD_ACCESS_FILE: /run/secrets/stencild/access
    ports:
      - "7433:7433"
    volumes:
      - cache:/var/cache/stencild
      # The folder and not its files, so that the daemon sees a file that an editor replaces.
      - ./secrets:/run/secrets/stencild:ro
    tmpfs:
      - /run/stencild:uid=10001,gid=10001
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    # The daemon drains for up to 25 s.
    stop_grace_period: 35s

volumes:
  cache:
