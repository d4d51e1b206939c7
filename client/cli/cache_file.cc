#include "client/cli/cache_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <iostream>
#include <vector>

#include "base/sha256.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/front_end_records.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/util/delimited_message_util.h"

namespace stencild::cli {
namespace {

namespace io = google::protobuf::io;
namespace util = google::protobuf::util;
using Record = v1::CacheFileRecord;

constexpr absl::string_view kFirstLine = "stencild cache\n";
constexpr uint32_t kFormatVersion = 2;
// A file without front-end records keeps this version, so that earlier releases can read it.
constexpr uint32_t kFormatWithoutRecords = 1;

std::string Extend(const std::string& checksum, const v1::CacheEntry& entry) {
  return Sha256(absl::StrCat(checksum, entry.key(), entry.digest(), entry.label()));
}

std::string Extend(const std::string& checksum, const v1::FrontEndRecord& record) {
  return Sha256(absl::StrCat(checksum, record.kind(), record.name(), Sha256(record.contents())));
}

bool Skips(io::FileInputStream& input, absl::string_view text) {
  std::string found;
  return io::CodedInputStream(&input).ReadString(&found, static_cast<int>(text.size())) &&
         found == text;
}

// Returns the next record, or an empty one if the input does not continue with a valid record.
Record ReadRecord(io::FileInputStream& input) {
  Record record;
  return util::ParseDelimitedFromZeroCopyStream(&record, &input, nullptr) ? record : Record();
}

bool HasEnded(io::FileInputStream& input) {
  char byte = 0;
  return !io::CodedInputStream(&input).ReadRaw(&byte, 1);
}

}  // namespace

absl::Status CacheFileWriter::Begin(Record::Header header,
                                    std::vector<v1::FrontEndRecord> records) {
  header.set_format_version(records.empty() ? kFormatWithoutRecords : kFormatVersion);
  Record record;
  *record.mutable_header() = std::move(header);
  RETURN_IF_ERROR(Write(record, std::string(kFirstLine)));
  for (v1::FrontEndRecord& each : records) {
    checksum_ = Extend(checksum_, each);
    *record.mutable_front_end() = std::move(each);
    RETURN_IF_ERROR(Write(record));
  }
  return absl::OkStatus();
}

absl::Status CacheFileWriter::Add(v1::CacheEntry entry) {
  checksum_ = Extend(checksum_, entry);
  Record record;
  *record.mutable_entry() = std::move(entry);
  return Write(record);
}

absl::Status CacheFileWriter::End() {
  Record record;
  record.mutable_end()->set_checksum(checksum_);
  return Write(record);
}

absl::Status CacheFileWriter::Write(const Record& record, std::string before) {
  if (io::StringOutputStream output(&before);
      !util::SerializeDelimitedToZeroCopyStream(record, &output)) {
    return absl::InternalError("an entry is too large for " + name_);
  }
  const absl::Status status = WriteAll(file_.get(), before);
  return status.ok() ? status : Annotate(status, name_);
}

absl::StatusOr<Record::Header> ReadCacheFile(const std::string& path,
                                             absl::FunctionRef<absl::Status(v1::CacheEntry&)> visit,
                                             std::vector<v1::FrontEndRecord>* records) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.valid()) return absl::ErrnoToStatus(errno, "cannot read " + path);
  if (struct stat status{}; fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return Invalid(path, " must be a plain file, since it is read twice");
  }
  io::FileInputStream input(file.get());
  const auto damaged = [&](absl::string_view how) {
    if (input.GetErrno() != 0) return absl::ErrnoToStatus(input.GetErrno(), "cannot read " + path);
    return absl::DataLossError(absl::StrCat(path, " is ", how));
  };
  if (!Skips(input, kFirstLine)) return damaged("not a file of 'stencilctl cache export'");
  Record::Header header = ReadRecord(input).header();
  if (header.format_version() == 0) return damaged("cut short or damaged in its header");
  if (header.format_version() > kFormatVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " has the format ", header.format_version(),
                     ", and this stencilctl reads up to ", kFormatVersion, ": upgrade it"));
  }

  std::string checksum;
  for (int64_t number = 1;; ++number) {
    Record record = ReadRecord(input);
    if (record.has_end()) {
      if (record.end().checksum() != checksum) return damaged("damaged: its checksum is wrong");
      if (!HasEnded(input)) return damaged("damaged: it goes on after its end");
      return header;
    }
    if (record.has_front_end() && IsWellNamed(record.front_end())) {
      checksum = Extend(checksum, record.front_end());
      if (records != nullptr) records->push_back(std::move(*record.mutable_front_end()));
      continue;
    }
    if (!record.has_entry() || Sha256(record.entry().artifact()) != record.entry().digest()) {
      return damaged(absl::StrCat("cut short or damaged at entry ", number));
    }
    checksum = Extend(checksum, record.entry());
    RETURN_IF_ERROR(visit(*record.mutable_entry()));
  }
}

absl::Status ReadDaemonsCache(Connection& connection,
                              absl::FunctionRef<absl::Status(v1::CacheEntry&)> visit) {
  ASSIGN_OR_RETURN(const std::vector<CacheListing> listing, connection.ListCache());
  for (const CacheListing& listed : listing) {
    absl::StatusOr<std::string> artifact = connection.Fetch(listed.digest);
    if (absl::IsNotFound(artifact.status())) {
      std::cerr << "stencilctl: " << Printable(listed.label)
                << " was evicted or damaged, and is left out\n";
      continue;
    }
    v1::CacheEntry entry;
    entry.set_key(listed.key);
    entry.set_digest(listed.digest);
    entry.set_label(listed.label);
    ASSIGN_OR_RETURN(*entry.mutable_artifact(), std::move(artifact));
    RETURN_IF_ERROR(visit(entry));
  }
  return absl::OkStatus();
}

}  // namespace stencild::cli
