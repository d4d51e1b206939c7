// As much of CUDA C++ as the generated kernels use, for a host compiler.

static stencild::stand_in::Registers stand_in_registers;
#define threadIdx (stand_in_registers.thread)
#define blockIdx (stand_in_registers.group)
#define blockDim (stand_in_registers.threads)
#define gridDim (stand_in_registers.groups)
#define __syncthreads() stand_in_registers.barrier(__LINE__)

// With -fsanitize=kernel-address, the host's compiler calls these before each access to memory. An
// aligned access of at most 16 bytes lies within one sector.
#define HOOK(name, is_store)                                                                    \
  extern "C" __attribute__((no_sanitize("kernel-address", "alignment"))) void                   \
      __asan_##name##_noabort(void* address) {                                                  \
    stand_in_registers.access(reinterpret_cast<unsigned long>(address), is_store);              \
  }
#define HOOKS(bytes) HOOK(load##bytes, false) HOOK(store##bytes, true)
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
#undef HOOKS
#undef HOOK
// Wider accesses only copy a kernel's parameters.
extern "C" void __asan_loadN_noabort(void*, long) {}
extern "C" void __asan_storeN_noabort(void*, long) {}

#define __global__
#define __device__
#define __constant__ const
#define __forceinline__ inline
#define __launch_bounds__(...)

// Groups run one at a time, so they can all have the same variables. The linker marks the ends of
// the section.
#define __shared__ static __attribute__((section("stand_in_shared")))
__shared__ __attribute__((used)) char stand_in_never_empty;
extern "C" char __start_stand_in_shared[], __stop_stand_in_shared[];

#define __longlong_as_double(x) __builtin_bit_cast(double, static_cast<long long>(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, static_cast<double>(x))
#define __double2hiint(x) static_cast<int>(__double_as_longlong(x) >> 32)
#define __double2loint(x) static_cast<int>(__double_as_longlong(x))
#define __hiloint2double(high, low) \
  __longlong_as_double(static_cast<unsigned long long>(high) << 32 | static_cast<unsigned>(low))
#define __int_as_float(x) __builtin_bit_cast(float, static_cast<int>(x))
#define __float_as_int(x) __builtin_bit_cast(int, static_cast<float>(x))

// The instruction rcp.approx.ftz.f64, which reads and writes only the upper half of a double.
static double StandInRoughInverse(double x) {
  const auto cut = [](double y) {
    const int top = __double2hiint(y);
    return __hiloint2double((top & 0x7ff00000) == 0 ? top & 0x80000000 : top, 0);
  };
  return cut(1 / cut(x));
}

#define UNARY(name) double name(double); float name##f(float);
#define BINARY(name) double name(double, double); float name##f(float, float);
extern "C" {
UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(sqrt) UNARY(cbrt) UNARY(exp) UNARY(log)
UNARY(tgamma) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh)
UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh) BINARY(fmod) BINARY(pow)
BINARY(atan2)
UNARY(rint) UNARY(log10) UNARY(erf) UNARY(erfc)
double fma(double, double, double);
float fmaf(float, float, float);
}
#undef UNARY
#undef BINARY

template <auto kKernel, typename Parameters>
static constexpr stencild::stand_in::Kernel StandInDescribe(void (*)(Parameters),
                                                            unsigned most_threads, int = 0) {
  static_assert(sizeof(Parameters) <= 4096, "a kernel takes at most 4096 bytes");
  static_assert(alignof(Parameters) <= 8, "the parameters are aligned to 8 bytes");
  return {[](const void* parameters) { kKernel(*static_cast<const Parameters*>(parameters)); },
          sizeof(Parameters), most_threads, &stand_in_registers,
          __start_stand_in_shared, __stop_stand_in_shared};
}

#define STAND_IN_EXPORT(name, ...)                                                  \
  extern "C" __attribute__((visibility("default"))) const stencild::stand_in::Kernel \
      stand_in_##name = StandInDescribe<name>(name, __VA_ARGS__);
