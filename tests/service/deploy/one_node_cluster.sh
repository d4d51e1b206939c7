#!/usr/bin/env bash
# Starts Slurm, and runs SCRIPT with FOLDER and the other arguments. Each job gets a /tmp of its own.
#
#   one_node_cluster.sh FOLDER SCRIPT [ARGUMENT...]
#
# Requires: root, and namespaces of its own for the network, the host's name, mounts and processes.
set -euo pipefail
folder=$1 script=$2
shift 2

hostname localhost
ip link set lo up
# The resolver gives Slurm no IPv4 address unless the machine has one besides 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

export SLURM_CONF=$folder/slurm.conf
mkdir "$folder/state" "$folder/spool" "$folder/private"
printf 'AutoBasePath=true\nBasePath=%s\n' "$folder/private" >"$folder/job_container.conf"
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=pmix
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
JobContainerType=job_container/tmpfs
PrologFlags=Contain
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

# The ranks may outnumber the cores.
export OMP_NUM_THREADS=1 OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_btl=self,vader
"$script" "$folder" "$@"
