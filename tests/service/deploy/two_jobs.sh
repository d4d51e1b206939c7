#!/usr/bin/env bash
# Runs MODEL in two Slurm jobs at once, with bound ranks and no daemon set up for them. Their output
# goes to FOLDER/*.out. The second job outlasts the first, and with it the daemon that it was using.
#
#   two_jobs.sh FOLDER MODEL
set -euo pipefail
export FOLDER=$1 MODEL=$2 HOME=$1/home OMP_PROC_BIND=true OMP_PLACES=cores
mkdir "$HOME"

cat >"$FOLDER/job" <<'END'
#!/usr/bin/env bash
set -euo pipefail
name=$1
await() { until [ -e "$FOLDER/$1" ]; do sleep 0.1; done; }
# A step's daemon ends with the step, so each rank waits until both jobs have reported.
rank() {
  "$MODEL"
  daemon=$(stencilctl stats | sed -n 's/^process_id: //p')
  cores() { sed -n 's/^Cpus_allowed_list:\s*//p' "/proc/$1/status"; }
  echo "daemon $daemon has the cores $(cores "$daemon"), and its rank $(cores self)"
  touch "$FOLDER/$name.$SLURM_PROCID"
  for report in {first,second}.{0,1}; do await "$report"; done
}
export -f await rank
export name

touch "/tmp/mark-of-$name"
[ "$name" = first ] || await first.0
srun --cpu-bind=map_cpu:0 bash -euc rank
echo /tmp/mark-of-*
if [ "$name" = second ]; then
  await first.ended
  STENCILD_STRICT=yes srun --cpu-bind=map_cpu:0 "$MODEL"
fi
END

submit() { sbatch --wait --ntasks=2 --output="$FOLDER/$1.out" "$FOLDER/job" "$1"; }
submit second &
second=$!
submit first
touch "$FOLDER/first.ended"
wait $second
