// What the compiler knows about the hardware that it compiles for. The passes ask a Machine for the
// one fact that they need, and never which backend is running them.

#ifndef STENCILD_COMPILER_MACHINE_H_
#define STENCILD_COMPILER_MACHINE_H_

namespace stencild::compiler {

struct Machine {
  // The size of a CPU's vector register. It is zero on a GPU.
  int vector_bytes = 0;
  // The number of GPU threads that execute an instruction together. It is zero on a CPU.
  int warp_threads = 0;
  // A GPU's register file: the 32-bit registers that one thread may use, and those that all threads
  // of a work group share. Both are zero on a CPU, where LLVM alone manages the registers.
  int registers_per_thread = 0;
  int registers_per_work_group = 0;

  // The runtime runs several kernels on one tile of columns while it is in the cache. If so,
  // GroupColumns() runs, and Fuse() treats a temporary that stays within a tile as cheap.
  bool runs_column_groups = false;
  // No cache holds a temporary from one kernel to the next. If so, MergeKernels() merges all that
  // it can. Otherwise it only moves the consumer of a scan into that scan.
  bool merges_all_kernels = false;
  // A scan's vector lanes are different columns, so where levels are contiguous it must transpose
  // what it loads. If so, Fuse() computes a scan's inputs in an earlier kernel in that layout, and
  // its consumer stays in a later one.
  bool strided_scan_loads_are_slow = false;
  // A gather loads each vector lane separately, so it pays to look up a column's neighbours once
  // for several levels. If so, SinkLevels() runs. Lower() also turns a vector loop across the
  // columns if there are very few levels.
  bool gathers_lane_by_lane = false;
  // It pays to jump over instructions that no vector lane needs. If so, FindBranches() runs.
  // A GPU's backend runs it later, on the code of a whole thread.
  bool skips_unneeded_work = false;
  // A jump that depends only on coordinates costs almost nothing. If so, FindBranches() adds one
  // around cheap code too.
  bool predicts_branches = false;
  // A load that may leave its buffer sends its whole column down a slower path. If so, Lower()
  // redirects the load of a missing neighbour to the row's first neighbour.
  bool out_of_bounds_loads_are_slow = false;
  // Threads can combine their values within a kernel. If so, Lower() makes one kernel of a
  // reduction into a single value. Otherwise it makes one kernel for each dimension.
  bool reduces_across_threads = false;
  // Every device has f64. If not, a sum of f32 over ranges keeps its totals in f32.
  bool always_has_f64 = true;
};

// A CPU with the narrowest vectors of any target. The CPU backend sets each target's own width.
inline constexpr Machine kCpuMachine = {
    .vector_bytes = 16,
    .runs_column_groups = true,
    .strided_scan_loads_are_slow = true,
    .gathers_lane_by_lane = true,
    .skips_unneeded_work = true,
    .predicts_branches = true,
    .out_of_bounds_loads_are_slow = true,
};

// A GPU with the sizes of NVIDIA's.
inline constexpr Machine kGpuMachine = {
    .warp_threads = 32,
    .registers_per_thread = 255,
    .registers_per_work_group = 65'536,
    .merges_all_kernels = true,
    .reduces_across_threads = true,
};

// The SYCL backend compiles without knowing the device, and assumes the same sizes.
inline constexpr Machine kAnyGpuMachine = [] {
  Machine machine = kGpuMachine;
  machine.always_has_f64 = false;
  return machine;
}();

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_MACHINE_H_
