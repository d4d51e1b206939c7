#!/usr/bin/env bash
# Starts a team's daemon, and runs MODEL in three Slurm jobs, whose output goes to FOLDER/*.out.
#
#   two_tiers.sh FOLDER MODEL DEPLOY
set -euo pipefail
folder=$1 model=$2 deploy=$3

secrets=$folder/secrets
"$deploy/make-secrets.sh" "$secrets" localhost
stencild --detach --log-format json --listen "unix:$folder/team" --listen 127.0.0.1:7433 \
  --cache-dir "$folder/cache" --access-file "$secrets/access" \
  --server-cert "$secrets/tls.crt" --server-key "$secrets/tls.key" 2>"$folder/team.log"

# The node has fewer cores than Slurm has been told, so eight ranks cannot be bound.
export SLURM_CPU_BIND=none STENCILD_FOLDER=$folder/node
submit() {
  sbatch --wait --nodes=1 --ntasks=8 --output="$folder/$1.out" "$deploy/slurm/job.sbatch" "$model"
}
for job in first second; do
  STENCILD_UPSTREAM=tls://localhost:7433 STENCILD_CA_FILE=$secrets/ca.crt \
    STENCILD_TOKEN_FILE=$secrets/token submit $job
done
stencilctl --address "unix:$folder/team" stats --json >"$folder/team.out"

stencilctl --address "unix:$folder/team" cache export "$folder/export"
stencilctl --address "unix:$folder/team" stop
STENCILD_IMPORT=$folder/export STENCILD_STRICT=yes submit offline
