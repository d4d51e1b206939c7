#include "server/tuning/records.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/sha256.h"
#include "base/status.h"
#include "rpc/labels.h"
#include "rpc/winners.h"

namespace stencild::server {
namespace {

// Every response to a compile request carries them all. The oldest make way for new ones.
constexpr int kMostWinners = 128;
constexpr int kLargestSizeClass = 21;

}  // namespace

std::string KeyOfTuning(absl::string_view key) { return Sha256(absl::StrCat("tuning\n", key)); }

absl::Status CheckRecord(const v1::TuningRecord& record) {
  if (record.format_version() != kTuningFormatVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("a record of tuning has the format ", record.format_version(),
                     ", and this daemon knows only ", kTuningFormatVersion));
  }
  if (record.name().size() > kMaxNameBytes)
    return Invalid("a program's name has at most ", kMaxNameBytes, " bytes");
  for (const v1::TuningWinner& winner : record.winners()) {
    for (const std::string* text : {&winner.device(), &winner.tuning()}) {
      if (text->empty() || text->size() > kMaxNameBytes) {
        return Invalid("a winner needs a device and a tuning, of at most ", kMaxNameBytes,
                       " bytes each");
      }
    }
    if (winner.size_class() < 0 || winner.size_class() > kLargestSizeClass) {
      return Invalid("a size class must be from 0 to ", kLargestSizeClass, ", not ",
                     winner.size_class());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::TuningRecord> TuningRecords::Read(const std::string& entry_key) {
  v1::TuningRecord record;
  record.set_format_version(kTuningFormatVersion);
  const std::optional<std::string> digest = cache_.Find(entry_key);
  const cache::SharedBlob blob = digest ? cache_.Read(*digest) : nullptr;
  if (blob == nullptr) return record;
  if (!record.ParseFromString(*blob)) return absl::DataLossError("a record of tuning is damaged");
  RETURN_IF_ERROR(CheckRecord(record));
  return record;
}

absl::Status TuningRecords::Merge(const std::string& entry_key, const v1::TuningRecord& record) {
  RETURN_IF_ERROR(CheckRecord(record));
  const absl::MutexLock lock(&merging_);
  ASSIGN_OR_RETURN(v1::TuningRecord merged, Read(entry_key));
  const std::string before = merged.SerializeAsString();
  std::vector<v1::TuningWinner> all(record.winners().begin(), record.winners().end());
  all.insert(all.end(), merged.winners().begin(), merged.winners().end());
  std::ranges::stable_sort(all, std::greater(), &v1::TuningWinner::time_micros);
  merged.clear_winners();
  for (const v1::TuningWinner& winner : all) {
    if (merged.winners_size() < kMostWinners &&
        FindWinner(merged.winners(), winner.device(), winner.size_class()) == nullptr) {
      *merged.add_winners() = winner;
    }
  }
  if (merged.name().empty()) merged.set_name(record.name());
  const std::string bytes = merged.SerializeAsString();
  if (bytes == before) return absl::OkStatus();
  return cache_.Keep(entry_key, Sha256(bytes), bytes, MakeLabelOfTuning(merged.name()));
}

}  // namespace stencild::server
