// The labels of cache entries, such as "diffuse for cuda sm_90". The daemon writes them, and they
// are the only record of a program's name.

#ifndef STENCILD_RPC_LABELS_H_
#define STENCILD_RPC_LABELS_H_

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "stencild/base/signature.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild {

inline constexpr absl::string_view kAfterName = " for ";
inline constexpr absl::string_view kBeforeStage = ", as text after ";
inline constexpr absl::string_view kTuningInLabel = "all devices, as the winners of tuning";

// Returns how all labels with this name, as NameInLabel() gives it, begin.
inline std::string LabelPrefix(absl::string_view name) { return absl::StrCat(name, kAfterName); }

inline std::string PrefixForProgram(const std::string& name) {
  const bool is_presentable = !name.empty() && name.size() <= kMaxNameBytes;
  return LabelPrefix(is_presentable ? absl::Utf8SafeCEscape(name) : "a program");
}

// If `stage` is not empty, the entry is the compiler's text after that stage, and not an artifact.
inline std::string MakeLabel(const std::string& name, const v1::Variant& variant,
                             const std::string& stage) {
  return absl::StrCat(PrefixForProgram(name), variant.backend(),
                      variant.target().empty() ? "" : " ", variant.target(),
                      stage.empty() ? "" : kBeforeStage, absl::Utf8SafeCEscape(stage));
}

// The entry is a v1::TuningRecord.
inline std::string MakeLabelOfTuning(const std::string& name) {
  return absl::StrCat(PrefixForProgram(name), kTuningInLabel);
}

// Returns the program's name, with the escapes of C.
inline absl::string_view NameInLabel(absl::string_view label) {
  return label.substr(0, label.rfind(kAfterName));
}

inline bool IsLabelOfTuning(absl::string_view label) {
  return absl::EndsWith(label, kTuningInLabel);
}

inline bool IsLabelOfAnArtifact(absl::string_view label) {
  return !IsLabelOfTuning(label) &&
         !absl::StrContains(label.substr(NameInLabel(label).size()), kBeforeStage);
}

}  // namespace stencild

#endif  // STENCILD_RPC_LABELS_H_
