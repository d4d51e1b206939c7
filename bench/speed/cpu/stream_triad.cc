// The triad of the STREAM benchmark. stream_triad.py allocates the arrays and times it.

#include <cstdint>

extern "C" [[gnu::visibility("default")]] void Triad(double* a, const double* b, const double* c,
                                                     double scalar, int64_t size) {
#pragma omp parallel for simd schedule(static)
  for (int64_t i = 0; i < size; ++i) a[i] = b[i] + scalar * c[i];
}
