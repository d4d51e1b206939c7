#include "server/settings.h"

#include <cstdlib>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/os/file.h"
#include "base/status.h"
#include "base/text.h"
#include "toml++/toml.h"

namespace stencild::server {
namespace {

using Settings = std::map<std::string, Setting>;

absl::Status AddValue(const toml::node& node, Setting& setting) {
  if (!node.is_value()) return Invalid(setting.origin, ": give a text, a number, true or false");
  std::ostringstream printed;
  printed << toml::node_view(node);
  std::string text = node.is_string() ? node.ref<std::string>() : printed.str();
  if (text.empty()) return Invalid(setting.origin, ": the text is empty");
  setting.values.push_back(std::move(text));
  return absl::OkStatus();
}

// Reads a TOML file. CLI11's own reader is not used, because it truncates a quoted string at a #.
absl::StatusOr<Settings> ReadConfiguration(const KnownOptions& known, const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  toml::table table;
  try {
    table = toml::parse(NormalizeText(text));
  } catch (const toml::parse_error& error) {
    return Invalid(path, ", line ", error.source().begin.line, ": ",
                   std::string(error.description()),
                   "\n  write lines of TOML, such as: cache-size = \"4GiB\"");
  }
  Settings settings;
  for (const auto& [key, node] : table) {
    const std::string name = absl::StrReplaceAll(std::string(key.str()), {{"_", "-"}});
    Setting setting = {.origin = absl::StrCat(path, ", line ", key.source().begin.line)};
    if (!known.contains(name)) return Invalid(setting.origin, ": there is no option '", name, "'");
    if (const toml::array* list = node.as_array()) {
      if (!known.at(name)) return Invalid(setting.origin, ": ", name, " takes one value");
      for (const toml::node& each : *list) RETURN_IF_ERROR(AddValue(each, setting));
    } else {
      RETURN_IF_ERROR(AddValue(node, setting));
    }
    if (!settings.emplace(name, setting).second) {
      return Invalid(setting.origin, ": another line sets ", name);
    }
  }
  return settings;
}

}  // namespace

absl::StatusOr<Settings> ReadSettings(const KnownOptions& known, const std::string& path) {
  ASSIGN_OR_RETURN(Settings settings, path.empty() ? Settings() : ReadConfiguration(known, path));
  for (const auto& [name, is_repeatable] : known) {
    const std::string variable =
        "STENCILD_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
    const char* value = std::getenv(variable.c_str());
    if (value == nullptr || *value == 0) continue;
    Setting setting = {{value}, variable};
    if (is_repeatable) {
      setting.values = absl::StrSplit(value, ',', absl::SkipWhitespace());
      for (std::string& each : setting.values) absl::StripAsciiWhitespace(&each);
    }
    settings[name] = std::move(setting);
  }
  return settings;
}

}  // namespace stencild::server
