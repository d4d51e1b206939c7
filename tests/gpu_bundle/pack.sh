#!/usr/bin/env bash
# Builds the project without the CPU backend in build-gpu/, and packs what `run` needs into
# dist/stencild-gpu-bundle.tar.xz. Usage: pack.sh PYTHON JOBS [CMAKE FLAG]...
set -euo pipefail
cd "$(dirname "$0")/../.."
python=$1
jobs=$2
shift 2

build="build-gpu"
bundle=$build/stencild-gpu-bundle
archive=dist/stencild-gpu-bundle.tar.xz
most_bytes=60000000
tests=(cuda_runtime_test backends_test random_test)

# The binaries find the bundled libraries through RPATH. Unlike RUNPATH, it also applies to indirect
# dependencies. Unlike LD_LIBRARY_PATH, it does not force these libraries on Python and CuPy.
cmake -S . -B $build -G Ninja -DSTENCILD_CPU=OFF -DSTENCILD_NETCDF=OFF -DSTENCILD_PYTHON=ON \
  -DPython_EXECUTABLE="$python" -DSTENCILD_EXAMPLES=examples \
  -DCMAKE_BUILD_RPATH='$ORIGIN/../lib;$ORIGIN/../../lib' \
  -DCMAKE_{EXE,MODULE}_LINKER_FLAGS=-Wl,--disable-new-dtags "$@"
cmake --build $build -j "$jobs" --target stencild_python "${tests[@]}"

rm -rf $bundle
mkdir -p dist $bundle/{bin,lib/spare,python,tests/stand_in}
cp LICENSE pyproject.toml tests/gpu_bundle/{run,check_job.py,check_model.py} $bundle
tar --exclude=__pycache__ -c bench examples tests/client/python | tar -C $bundle -x
cp $build/bin/{stencild,stencilctl} $bundle/bin
tar -C client/python --exclude=__pycache__ -c stencild | tar -C $bundle/python -x
cp $build/python/stencild/*.so $bundle/python/stencild
ln -s ../../bin $bundle/python/stencild
cp "${tests[@]/#/$build/tests/}" $bundle/tests
cp $build/tests/stand_in/lib*.so.* $bundle/tests/stand_in
"$python" tests/gpu_bundle/copy_packages.py $bundle/python

# The bundle has no CPU backend, so it carries the state that the model reaches on this machine.
model=$bundle/model
mkdir $model
"$python" -c "import grid_generator as g; g.generate_grid('R2B2').to_netcdf('$model/grid.nc')"
GT4PY_BUILD_JOBS_MODE=thread PYTHONPATH=examples \
  "$python" -O -m bench.speed.model.run_model stencild_cpu $model/grid.nc $model/cpu.npz

binaries=("$bundle"/{bin/*,python/stencild/*.so,tests/*_test,tests/stand_in/*})
strip --strip-unneeded "${binaries[@]}"
ldd "${binaries[@]}" | awk '$2 == "=>" { print $1, $3 }' | sort -u | while read -r name path; do
  case $name in
    libc.so.* | libm.so.* | libmvec.so.* | libdl.so.* | libpthread.so.* | librt.so.* | libresolv.so.*) ;;
    # CuPy may need newer versions of these than the bundle's, so `run` tries the host's first.
    libstdc++.so.* | libgcc_s.so.*) cp "$path" "$bundle/lib/spare/$name" ;;
    *) cp "$path" "$bundle/lib/$name" ;;
  esac
done

XZ_OPT="-T$jobs" tar -C $build --owner=0 --group=0 --sort=name -cJf $archive "$(basename $bundle)"
bytes=$(stat --format=%s $archive)
if [ "$bytes" -ge $most_bytes ]; then
  echo "$archive has $bytes bytes, and should have fewer than $most_bytes." >&2
  exit 1
fi
echo "Wrote $archive, $bytes bytes. On a host with a GPU, unpack it and start its ./run."
