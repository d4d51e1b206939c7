// Verify(): the rules for the tables, for how kernels share buffers, and for column groups.

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "compiler/verify/rules.h"
#include "compiler/verify/verify.h"

namespace stencild::compiler {
namespace {

using rules::AllBelow;
using rules::Has;
using rules::In;
using rules::IsBelow;
using Buffer = v1::Plan::Buffer;
using Region = v1::Plan::Region;

class ProgramVerifier {
 public:
  ProgramVerifier(const LoopProgram& program, const Signature& signature)
      : kernels_(program.kernels),
        column_groups_(program.column_groups),
        plan_(program.plan),
        signature_(signature) {}

  absl::Status Run() && {
    for (int id = 0; id < plan_.formulas_size(); ++id)
      RETURN_IF_ERROR(In("formula", id, VerifyFormula(id)));
    for (int id = 0; id < plan_.regions_size(); ++id)
      RETURN_IF_ERROR(In("region", id, VerifyRegion(id)));
    for (int id = 0; id < plan_.buffers_size(); ++id)
      RETURN_IF_ERROR(In("buffer", id, VerifyBuffer(id)));
    for (int id = 0; id < plan_.statements_size(); ++id)
      RETURN_IF_ERROR(In("statement", id, VerifyStatement(id)));
    REQUIRE(next_kernel_ == kernels_.size(),
            "the kernels must be in the order of their statements");
    REQUIRE(plan_.column_groups().empty(), "only the finished plan may list column groups");

    int first = 0;
    for (int id = 0; id < column_groups_.size(); ++id) {
      RETURN_IF_ERROR(In("column group", id, VerifyColumnGroup(column_groups_[id], first)));
      first += column_groups_[id].kernel_count;
    }
    REQUIRE(column_groups_.empty() || first == kernels_.size(),
            "every kernel must be in a column group");
    return absl::OkStatus();
  }

 private:
  bool HasFormula(FormulaId id) const { return IsBelow(id, plan_.formulas_size()); }
  bool HasRegion(RegionId id) const { return IsBelow(id, plan_.regions_size()); }

  absl::Status VerifyFormula(FormulaId id) const {
    const v1::Plan::Formula& formula = plan_.formulas(id);
    REQUIRE(AllBelow(formula.operands(), id), "its operands must come before it");
    if (formula.kind() == v1::Node::CONSTANT) return absl::OkStatus();
    if (formula.has_region()) {
      REQUIRE(HasRegion(formula.region()) && signature_.HasDimension(formula.dimension()),
              "its region and its dimension must exist");
      return absl::OkStatus();
    }
    if (formula.kind() != v1::Node::APPLY) {
      REQUIRE(signature_.HasParameter(formula.parameter()), "its parameter must exist");
      const Parameter& parameter = signature_.parameters[formula.parameter()];
      REQUIRE(formula.kind() == v1::Node::PARAMETER
                  ? parameter.kind == ParameterKind::kScalar
                  : Has(parameter.dimensions, formula.dimension()),
              "it must read a scalar, or a bound that an array has");
      return absl::OkStatus();
    }
    std::vector<ScalarType> types;
    for (const int operand : formula.operands()) {
      types.push_back(static_cast<ScalarType>(plan_.formulas(operand).type()));
    }
    const auto type = static_cast<ScalarType>(formula.type());
    const absl::StatusOr<ScalarType> result =
        ResultType(static_cast<Operator>(formula.op()), types, type);
    REQUIRE(result.ok() && *result == type, "its types must suit its operator");
    return absl::OkStatus();
  }

  absl::Status VerifyRegion(RegionId id) const {
    const Region& region = plan_.regions(id);
    const Region::Kind kind = region.kind();
    REQUIRE(AllBelow(region.operands(), id), "its operands must come before it");
    REQUIRE(kind == Region::UNION || region.operands_size() == (kind == Region::EVERYWHERE ? 0 : 1),
            "it has the wrong number of operands");
    if (kind == Region::INSIDE || kind == Region::OUTSIDE || kind == Region::SET ||
        kind == Region::WRAP) {
      REQUIRE(HasFormula(region.start()) && HasFormula(region.stop()) &&
                  signature_.HasDimension(region.dimension()),
              "its dimension and its bounds must exist");
    }
    REQUIRE(kind != Region::WHEN || HasFormula(region.condition()), "its condition must exist");
    REQUIRE(kind != Region::GATHER ||
                (signature_.HasParameter(region.table()) &&
                 signature_.parameters[region.table()].kind == ParameterKind::kTable),
            "it must gather through a table");
    return absl::OkStatus();
  }

  absl::Status VerifyBuffer(BufferId id) const {
    const Buffer& buffer = plan_.buffers(id);
    REQUIRE((buffer.kind() == Buffer::ARGUMENT) == signature_.HasParameter(id),
            "the first buffers must be the arguments");
    REQUIRE(buffer.kind() == Buffer::ARGUMENT || HasRegion(buffer.region()),
            "its region must exist");
    REQUIRE(AllBelow(buffer.dimensions(), signature_.dimensions.size()),
            "its dimensions must exist");
    REQUIRE(!buffer.has_contiguous() || Has(buffer.dimensions(), buffer.contiguous()),
            "it must have its contiguous dimension");
    if (buffer.kind() == Buffer::TEMPORARY) return absl::OkStatus();
    REQUIRE(!buffer.in_tile(), "only a temporary can stay in a tile");
    REQUIRE(signature_.HasParameter(buffer.parameter()) &&
                std::ranges::equal(buffer.dimensions(),
                                   signature_.parameters[buffer.parameter()].dimensions),
            "it must have its parameter's dimensions");
    return absl::OkStatus();
  }

  absl::Status VerifyStatement(int id) {
    const v1::Plan::Statement& statement = plan_.statements(id);
    REQUIRE(statement.kernels().empty(), "only the finished plan may list kernels");
    std::set<BufferId> readable;
    for (const v1::Plan::Read& read : statement.reads()) {
      REQUIRE(signature_.HasParameter(read.parameter()) && HasRegion(read.region()),
              "a read's parameter and region must exist");
      readable.insert(read.parameter());
    }
    std::set<BufferId> results;
    while (next_kernel_ < kernels_.size() && kernels_[next_kernel_].statement == id) {
      const int index = next_kernel_++;
      RETURN_IF_ERROR(In("kernel", index, VerifyInstructions(kernels_[index], plan_)));
      RETURN_IF_ERROR(In("kernel", index, VerifyLoops(kernels_[index])));
      RETURN_IF_ERROR(In("kernel", index, VerifyLoads(index, readable)));
      for (const Store& store : kernels_[index].stores) {
        const BufferId buffer = store.buffer;
        REQUIRE(writers_.emplace(buffer, index).second, "a buffer must be stored only once");
        (plan_.buffers(buffer).kind() == Buffer::TEMPORARY ? readable : results).insert(buffer);
      }
    }
    REQUIRE(results == std::set<BufferId>(statement.results().begin(), statement.results().end()),
            "its kernels must store exactly its results");
    return absl::OkStatus();
  }

  absl::Status VerifyLoops(const Kernel& kernel) const {
    const bool needs_sweep_region = kernel.sweep || kernel.reduction;
    REQUIRE(HasRegion(kernel.region) && (!needs_sweep_region || HasRegion(kernel.sweep_region)),
            "its regions must exist");
    REQUIRE(!kernel.sweep || kernel.sweep->block_levels == 0 || kernel.sweep->updates.empty(),
            "only a sweep that carries nothing can run in blocks");
    const bool folds = kernel.sweep && kernel.sweep->folds;
    const int rank = kernel.reduction ? 0 : kernel.depth() - (folds ? 1 : 0);
    for (const Store& store : kernel.stores) {
      REQUIRE(store.coordinates.size() == rank &&
                  IsOwnPoint(kernel, plan_, store.buffer, store.coordinates),
              "it must store at its own point");
      const RegionId region = plan_.buffers(store.buffer).region();
      REQUIRE(store.guard != kNone ||
                  (region == kernel.region && (!kernel.IsScan() || region == kernel.sweep_region)),
              "a store needs a guard unless its buffer has the kernel's region");
    }
    return absl::OkStatus();
  }

  absl::Status VerifyLoads(int index, const std::set<BufferId>& readable) {
    for (const Instruction& load : kernels_[index].instructions) {
      if (load.kind != InstructionKind::kLoad) continue;
      REQUIRE(readable.contains(load.id),
              "it may load only what its statement reads, and temporaries that are already stored");
      last_readers_[load.id] = index;
    }
    return absl::OkStatus();
  }

  // `first` is the index of the column group's first kernel.
  absl::Status VerifyColumnGroup(const ColumnGroup& column_group, int first) const {
    const int end = first + column_group.kernel_count;
    const auto rank = std::ssize(column_group.dimensions);
    REQUIRE(first < end && end <= kernels_.size(), "its kernels must exist");
    REQUIRE(column_group.tile.size() == rank && !Has(column_group.tile, 0),
            "its tile needs a size along each of its dimensions");
    for (int index = first; index < end; ++index) {
      const Kernel& kernel = kernels_[index];
      REQUIRE(kernel.halo_before.size() == rank && kernel.halo_after.size() == rank &&
                  std::ranges::all_of(column_group.dimensions,
                                      [&](int id) { return Has(kernel.loops, id); }),
              "each kernel needs a loop and a halo along each of its dimensions");
      const bool has_halo =
          std::ranges::count(kernel.halo_before, 0) + std::ranges::count(kernel.halo_after, 0) <
          2 * rank;
      for (const Store& store : kernel.stores) {
        const bool in_tile = plan_.buffers(store.buffer).in_tile();
        const auto reader = last_readers_.find(store.buffer);
        REQUIRE(!in_tile || reader == last_readers_.end() || reader->second < end,
                "a temporary that stays in a tile must not be loaded by a later column group");
        REQUIRE(!has_halo || in_tile, "a kernel with a halo must store only in its tile");
      }
      for (const Instruction& load : kernel.instructions) {
        if (load.kind != InstructionKind::kLoad) continue;
        const auto writer = writers_.find(load.id);
        if (writer == writers_.end() || writer->second < first) continue;
        REQUIRE(IsCovered(column_group, kernel, load, kernels_[writer->second]),
                "a temporary of the column group must be loaded within its halo");
      }
    }
    return absl::OkStatus();
  }

  // Returns whether `writer` has stored, for the same tile, every point that `load` reads.
  bool IsCovered(const ColumnGroup& column_group, const Kernel& reader, const Instruction& load,
                 const Kernel& writer) const {
    const auto& dimensions = plan_.buffers(load.id).dimensions();
    for (int i = 0; i < column_group.dimensions.size(); ++i) {
      const DimensionId along = column_group.dimensions[i];
      const auto axis = std::ranges::find(dimensions, along) - dimensions.begin();
      if (axis == dimensions.size()) return false;
      const std::optional<int64_t> offset = OffsetAlong(reader, load.operands[axis], along);
      if (!offset || reader.halo_before[i] - *offset > writer.halo_before[i] ||
          reader.halo_after[i] + *offset > writer.halo_after[i]) {
        return false;
      }
    }
    return true;
  }

  const std::vector<Kernel>& kernels_;
  const std::vector<ColumnGroup>& column_groups_;
  const v1::Plan& plan_;
  const Signature& signature_;
  // The first kernel that has not been checked yet.
  int next_kernel_ = 0;
  // For each buffer, the kernel that stores it and the last kernel that loads it.
  std::map<BufferId, int> writers_;
  std::map<BufferId, int> last_readers_;
};

}  // namespace

absl::Status Verify(const LoopProgram& program, const Signature& signature) {
  return ProgramVerifier(program, signature).Run();
}

}  // namespace stencild::compiler
