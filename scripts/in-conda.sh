#!/usr/bin/env bash
# Runs a command in the conda environment of environment.yml. It first creates the environment, or
# updates it if that file has changed.
#
#   in-conda.sh FOLDER COMMAND...
set -euo pipefail
folder=$1
shift
recipe=$(dirname "$0")/../environment.yml

conda=$(command -v micromamba mamba conda | head -n 1) || true
if [ -z "$conda" ]; then
  echo "This needs micromamba, mamba or conda on PATH. None of them needs root to install." >&2
  exit 1
fi

applied=$folder/conda-meta/stencild.yml
if ! cmp --silent "$recipe" "$applied"; then
  if [ -d "$folder/conda-meta" ]; then action=update; else action=create; fi
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$conda" env "$action" --quiet --prefix "$folder" --file "$recipe"
  cp "$recipe" "$applied"
fi
exec "$conda" run --prefix "$folder" "$@"
