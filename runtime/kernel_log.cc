#include "runtime/kernel_log.h"

#include <algorithm>
#include <set>

namespace stencild::runtime {
namespace {

thread_local KernelLog* current = nullptr;

int64_t BytesTouched(const v1::Plan::Buffer& buffer, const Geometry& geometry,
                     const Launch::Kernel& kernel) {
  const v1::Plan::Kernel& entry = *kernel.entry;
  int64_t bytes = SizeOf(static_cast<ScalarType>(buffer.type()));
  for (int axis = 0; axis < buffer.dimensions_size(); ++axis) {
    const int dimension = buffer.dimensions(axis);
    const auto loop = std::ranges::find(entry.loops(), dimension) - entry.loops().begin();
    const bool is_visited =
        loop < entry.loops_size() || (entry.has_sweep() && entry.sweep() == dimension);
    const int64_t held = geometry[axis].size;
    bytes *= is_visited ? std::min(held, kernel.ranges[loop].size()) : held;
  }
  return bytes;
}

}  // namespace

KernelLog::KernelLog() { current = this; }
KernelLog::~KernelLog() { current = nullptr; }
KernelLog* KernelLog::Current() { return current; }

std::map<int, int64_t> BytesOfKernels(const v1::Plan& plan, const Launch& launch,
                                      const Launch::ColumnGroup& group) {
  std::map<int, int64_t> bytes;
  // For each buffer that is in the cache, the kernel that has brought it there.
  std::map<int, int> first_users;
  for (const Launch::Statement& statement : group.statements) {
    for (const Launch::Kernel& kernel : statement.kernels) {
      int64_t& moved = bytes[kernel.index];
      const auto count = [&](int id) {
        const Launch::Place& place = launch.places[id];
        const bool is_result = plan.buffers(id).kind() == v1::Plan::Buffer::RESULT;
        if (place.argument == kNone && !place.workspace_offset && !is_result) return;
        moved += BytesTouched(plan.buffers(id), launch.geometry[id], kernel);
      };
      const v1::Plan::Kernel& entry = *kernel.entry;
      std::set<int> loads(entry.pointwise_loads().begin(), entry.pointwise_loads().end());
      loads.insert(entry.other_loads().begin(), entry.other_loads().end());
      for (const int id : loads) {
        if (group.cuts.empty() ||
            first_users.try_emplace(id, kernel.index).first->second == kernel.index) {
          count(id);
        }
      }
      for (const int id : entry.stores()) {
        first_users.try_emplace(id, kernel.index);
        count(id);
      }
    }
  }
  return bytes;
}

}  // namespace stencild::runtime
