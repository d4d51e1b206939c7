#!/usr/bin/env bash
# Runs a model with a daemon on each node, which reads through to the team's cache:
#
#   export STENCILD_UPSTREAM=team.example:7433
#   export STENCILD_CA_FILE=~/stencild/ca.crt STENCILD_TOKEN_FILE=~/stencild/token
#   sbatch --nodes=2 --ntasks-per-node=4 job.sbatch MODEL [ARGUMENT...]
#
# On nodes without a network, give STENCILD_IMPORT=FILE, from `stencilctl cache export`, instead.
#
#SBATCH --job-name=stencild
set -euo pipefail

# On each node's own disk.
export STENCILD_FOLDER=${STENCILD_FOLDER:-/tmp/stencild-job-$SLURM_JOB_ID}
export STENCILD_ADDRESS=unix:$STENCILD_FOLDER/socket

on_each_node() {
  srun --overlap --mpi=none --cpu-bind=none --whole --label \
    --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 \
    bash -euc "$1"
}

# This step lasts as long as the daemons, since Slurm kills what a step leaves behind. mkdir fails
# if the folder is there already, and so may be somebody else's.
on_each_node '
  mkdir -m 700 "$STENCILD_FOLDER"
  trap "rm -rf \"\$STENCILD_FOLDER\"" EXIT
  stencild --private --listen "$STENCILD_ADDRESS" --cache-dir "$STENCILD_FOLDER/cache"' &

on_each_node '
  for _ in {1..300}; do
    if [ -O "$STENCILD_FOLDER/socket" ]; then break; fi
    sleep 0.1
  done
  [ -O "$STENCILD_FOLDER/socket" ] || { echo "the daemon did not start" >&2; exit 1; }
  stencilctl health
  [ -z "${STENCILD_IMPORT:-}" ] || stencilctl cache import "$STENCILD_IMPORT"'
trap 'on_each_node "stencilctl stats; stencilctl stop"; wait' EXIT

srun --overlap "$@"
