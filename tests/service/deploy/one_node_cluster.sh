#!/usr/bin/env bash
# Starts Slurm and a team's daemon, and runs MODEL in three jobs, whose output goes to FOLDER/*.out.
#
#   one_node_cluster.sh FOLDER DEPLOY MODEL
#
# Requires: root, and namespaces of its own for the network, the host's name and the processes.
set -euo pipefail
folder=$1 deploy=$2 model=$3

hostname localhost
ip link set lo up
# The resolver gives Slurm no IPv4 address unless the machine has one besides 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

export SLURM_CONF=$folder/slurm.conf
mkdir "$folder/state" "$folder/spool"
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=pmix
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
NodeName=localhost CPUs=8
PartitionName=all Nodes=ALL Default=YES
END
slurmctld -D >"$folder/slurmctld.out" 2>&1 &
slurmd -D >"$folder/slurmd.out" 2>&1 &
until [ "$(sinfo --noheader --format=%t)" = idle ]; do sleep 0.2; done

secrets=$folder/secrets
"$deploy/make-secrets.sh" "$secrets" localhost
stencild --detach --log-format json --listen "unix:$folder/team" --listen 127.0.0.1:7433 \
  --cache-dir "$folder/cache" --access-file "$secrets/access" \
  --server-cert "$secrets/tls.crt" --server-key "$secrets/tls.key" 2>"$folder/team.log"

# The ranks may outnumber the cores.
export OMP_NUM_THREADS=1 OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader
export STENCILD_FOLDER=$folder/node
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
