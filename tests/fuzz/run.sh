#!/usr/bin/env bash
# Builds the fuzz targets under ASan and UBSan, and runs each for $1 seconds. An input that breaks
# one is saved in build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/../.."

build=build-fuzz
cmake -S . -B $build -G Ninja -DSTENCILD_FUZZ=ON -DCMAKE_BUILD_TYPE=Fuzz \
  -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 \
  -DCMAKE_CXX_FLAGS_FUZZ='-O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all'
cmake --build $build --target parser_fuzzer decoder_fuzzer write_seeds

mkdir -p $build/corpus/{parser,decoder}
$build/bin/write_seeds $build/corpus/{parser,decoder}
cp examples/*.stencil $build/corpus/parser/
for target in parser decoder; do
  $build/bin/${target}_fuzzer -max_total_time="$1" -max_len=4096 -timeout=60 \
    -artifact_prefix=$build/ $build/corpus/$target
done
