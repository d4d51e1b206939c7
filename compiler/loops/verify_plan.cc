#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "compiler/loops/verify.h"
#include "compiler/loops/verify_rules.h"

namespace stencild::compiler {
namespace {

using rules::AllBelow;
using rules::Has;
using rules::In;
using rules::IsBelow;
using Buffer = v1::Plan::Buffer;
using Region = v1::Plan::Region;

class PlanVerifier {
 public:
  PlanVerifier(const LoopProgram& program, const Signature& signature)
      : kernels_(program.kernels), plan_(program.plan), signature_(signature) {}

  absl::Status Run() && {
    for (int id = 0; id < plan_.formulas_size(); ++id)
      RETURN_IF_ERROR(In("formula", id, VerifyFormula(id)));
    for (int id = 0; id < plan_.regions_size(); ++id)
      RETURN_IF_ERROR(In("region", id, VerifyRegion(id)));
    for (int id = 0; id < plan_.buffers_size(); ++id)
      RETURN_IF_ERROR(In("buffer", id, VerifyBuffer(id)));
    for (int id = 0; id < plan_.statements_size(); ++id)
      RETURN_IF_ERROR(In("statement", id, VerifyStatement(plan_.statements(id))));
    REQUIRE(entries_.size() == kernels_.size(), "the plan must list every kernel");

    int first = 0;
    for (int id = 0; id < plan_.column_groups_size(); ++id) {
      RETURN_IF_ERROR(In("group", id, VerifyGroup(plan_.column_groups(id), first)));
      first += plan_.column_groups(id).kernels();
    }
    REQUIRE(plan_.column_groups().empty() || first == kernels_.size(),
            "every kernel must be in a group");
    return absl::OkStatus();
  }

 private:
  bool HasFormula(FormulaId id) const { return IsBelow(id, plan_.formulas_size()); }
  bool HasRegion(RegionId id) const { return IsBelow(id, plan_.regions_size()); }

  absl::Status VerifyFormula(FormulaId id) const {
    const v1::Plan::Formula& formula = plan_.formulas(id);
    REQUIRE(AllBelow(formula.operands(), id), "its operands must come before it");
    if (formula.kind() == v1::Node::CONSTANT) return absl::OkStatus();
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
    if (kind == Region::INSIDE || kind == Region::OUTSIDE || kind == Region::SET) {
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

  absl::Status VerifyStatement(const v1::Plan::Statement& statement) {
    std::set<BufferId> readable;
    for (const v1::Plan::Read& read : statement.reads()) {
      REQUIRE(signature_.HasParameter(read.parameter()) && HasRegion(read.region()),
              "a read's parameter and region must exist");
      readable.insert(read.parameter());
    }
    std::set<BufferId> results;
    for (const v1::Plan::Kernel& entry : statement.kernels()) {
      const int index = static_cast<int>(entries_.size());
      REQUIRE(index < kernels_.size(), "the plan lists too many kernels");
      entries_.push_back(&entry);
      RETURN_IF_ERROR(In("kernel", index, VerifyInstructions(kernels_[index], plan_)));
      RETURN_IF_ERROR(In("kernel", index, VerifyEntry(kernels_[index], entry)));
      RETURN_IF_ERROR(In("kernel", index, VerifyLoads(index, readable)));
      for (const BufferId id : entry.stores()) {
        REQUIRE(writers_.emplace(id, index).second, "a buffer must be stored only once");
        (plan_.buffers(id).kind() == Buffer::TEMPORARY ? readable : results).insert(id);
      }
    }
    REQUIRE(results == std::set<BufferId>(statement.results().begin(), statement.results().end()),
            "its kernels must store exactly its results");
    return absl::OkStatus();
  }

  absl::Status VerifyEntry(const Kernel& kernel, const v1::Plan::Kernel& entry) const {
    REQUIRE(entry.symbol() == kernel.symbol && std::ranges::equal(entry.loops(), kernel.loops) &&
                entry.reduces() == kernel.reduction.has_value() &&
                (entry.has_sweep() ? entry.sweep() : kNone) ==
                    (kernel.sweep ? kernel.sweep->dimension : kNone),
            "the plan must have its symbol and its loops");
    REQUIRE(HasRegion(entry.region()) && HasRegion(entry.sweep_region()), "its regions must exist");
    REQUIRE(entry.sweep_block() == 0 || (kernel.sweep && kernel.sweep->updates.empty()),
            "only a sweep that carries nothing can run in blocks");
    REQUIRE(std::ranges::equal(entry.stores(), kernel.stores, {}, {}, &Store::buffer),
            "the plan must list its stores");
    const bool folds = kernel.sweep && kernel.sweep->folds;
    const int rank = kernel.reduction ? 0 : kernel.depth() - (folds ? 1 : 0);
    for (const Store& store : kernel.stores) {
      REQUIRE(store.coordinates.size() == rank &&
                  IsOwnPoint(kernel, plan_, store.buffer, store.coordinates),
              "it must store at its own point");
    }
    return absl::OkStatus();
  }

  // The runtime finds hazards from the plan alone, so the plan must admit every load.
  absl::Status VerifyLoads(int index, const std::set<BufferId>& readable) {
    const Kernel& kernel = kernels_[index];
    const v1::Plan::Kernel& entry = *entries_[index];
    const std::set<BufferId> pointwise(entry.pointwise_loads().begin(),
                                       entry.pointwise_loads().end());
    const std::set<BufferId> other(entry.other_loads().begin(), entry.other_loads().end());
    for (const Instruction& load : kernel.instructions) {
      if (load.kind != InstructionKind::kLoad) continue;
      REQUIRE(readable.contains(load.id),
              "it may load only what its statement reads, and temporaries that are already stored");
      REQUIRE(other.contains(load.id) || (pointwise.contains(load.id) &&
                                          IsOwnPoint(kernel, plan_, load.id, load.operands)),
              "the plan must list its loads, and must not take one for pointwise that is not");
      last_readers_[load.id] = index;
    }
    return absl::OkStatus();
  }

  absl::Status VerifyGroup(const v1::Plan::ColumnGroup& group, int first) const {
    const int end = first + group.kernels();
    const int rank = group.dimensions_size();
    REQUIRE(first < end && end <= kernels_.size(), "its kernels must exist");
    REQUIRE(group.tile_size() == rank && std::ranges::count(group.tile(), 0) == 0,
            "its tile needs a size along each of its dimensions");
    for (int index = first; index < end; ++index) {
      const v1::Plan::Kernel& entry = *entries_[index];
      REQUIRE(entry.halo_before_size() == rank && entry.halo_after_size() == rank &&
                  std::ranges::all_of(group.dimensions(),
                                      [&](int id) { return Has(entry.loops(), id); }),
              "each kernel needs a loop and a halo along each of its dimensions");
      const bool has_halo =
          std::ranges::count(entry.halo_before(), 0) + std::ranges::count(entry.halo_after(), 0) <
          2 * rank;
      for (const BufferId id : entry.stores()) {
        const auto reader = last_readers_.find(id);
        REQUIRE(
            !plan_.buffers(id).in_tile() || reader == last_readers_.end() || reader->second < end,
            "a temporary that stays in a tile must not be loaded by a later group");
        REQUIRE(!has_halo || plan_.buffers(id).in_tile(),
                "a kernel with a halo must store only in its tile");
      }
      for (const Instruction& load : kernels_[index].instructions) {
        const auto writer = writers_.find(load.id);
        if (load.kind != InstructionKind::kLoad || writer == writers_.end() ||
            writer->second < first)
          continue;
        REQUIRE(IsCovered(group, index, load, *entries_[writer->second]),
                "a temporary of the group must be loaded within its halo");
      }
    }
    return absl::OkStatus();
  }

  // Whether `writer` has stored, for the same tile, all that `load` reads.
  bool IsCovered(const v1::Plan::ColumnGroup& group, int reader, const Instruction& load,
                 const v1::Plan::Kernel& writer) const {
    const auto& dimensions = plan_.buffers(load.id).dimensions();
    for (int i = 0; i < group.dimensions_size(); ++i) {
      const auto axis = std::ranges::find(dimensions, group.dimensions(i)) - dimensions.begin();
      if (axis == dimensions.size()) return false;
      const std::optional<int64_t> offset =
          OffsetAlong(kernels_[reader], load.operands[axis], group.dimensions(i));
      if (!offset || entries_[reader]->halo_before(i) - *offset > writer.halo_before(i) ||
          entries_[reader]->halo_after(i) + *offset > writer.halo_after(i)) {
        return false;
      }
    }
    return true;
  }

  const std::vector<Kernel>& kernels_;
  const v1::Plan& plan_;
  const Signature& signature_;
  // By kernel.
  std::vector<const v1::Plan::Kernel*> entries_;
  // By buffer: the kernel that stores it, and the last one that loads it.
  std::map<BufferId, int> writers_;
  std::map<BufferId, int> last_readers_;
};

}  // namespace

absl::Status Verify(const LoopProgram& program, const Signature& signature) {
  return PlanVerifier(program, signature).Run();
}

}  // namespace stencild::compiler
