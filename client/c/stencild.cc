#include "client/c/stencild.h"

#include <cstdio>
#include <exception>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "base/os/file.h"
#include "base/status.h"
#include "base/text.h"
#include "ir/text/lexer.h"
#include "stencild/client/stencil.h"
#include "stencild/ir/parser.h"

// NOLINTNEXTLINE(readability-identifier-naming): C declares it.
struct stencild_stencil {
  std::unique_ptr<stencild::Stencil> compiled;
  std::map<std::string, stencild::Argument> arguments;
};

namespace stencild {
namespace {

static_assert(STENCILD_BOOL == static_cast<int>(ScalarType::kBool) &&
              STENCILD_F64 == static_cast<int>(ScalarType::kF64));

thread_local std::string last_error;

// Runs `action`, and returns its status code. Exceptions are caught, since none may reach C code.
int Report(absl::FunctionRef<absl::Status()> action) {
  absl::Status status;
  try {
    status = action();
  } catch (const std::exception& error) {
    status = absl::InternalError(error.what());
  }
  if (!status.ok()) last_error = std::string(status.message());
  return static_cast<int>(status.code());
}

// Returns the connection to the daemon, which all loaded stencils share.
absl::StatusOr<std::shared_ptr<Connection>> SharedConnection() {
  static absl::Mutex mutex(absl::kConstInit);
  static auto& known = *new std::weak_ptr<Connection>();
  const absl::MutexLock lock(&mutex);
  std::shared_ptr<Connection> connection = known.lock();
  if (connection == nullptr) {
    ASSIGN_OR_RETURN(connection, Connection::Open());
    known = connection;
  }
  return connection;
}

absl::Status Load(const char* path, const char* backend, int layout, int real,
                  stencild_stencil** stencil) {
  if (stencil != nullptr) *stencil = nullptr;
  if (path == nullptr || backend == nullptr || stencil == nullptr) {
    return Invalid("stencild_load was given a null pointer");
  }
  CompileOptions options = {.backend = backend};
  if (layout == STENCILD_VERTICAL) {
    options.contiguous = Contiguous::kVertical;
  } else if (layout == STENCILD_HORIZONTAL) {
    options.contiguous = Contiguous::kHorizontal;
  } else if (layout != STENCILD_USUAL_LAYOUT) {
    return Invalid(layout, " is not the number of a layout");
  }
  if (real != STENCILD_F32 && real != STENCILD_F64) {
    return Invalid("'real' must be STENCILD_F32 or STENCILD_F64, not ", real);
  }
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, ir::kMaxTextBytes));
  const auto warn = [](const std::string& warning) {
    std::fprintf(stderr, "stencild: %s\n", PrintableLines(warning).c_str());
  };
  ASSIGN_OR_RETURN(ir::Program program,
                   ir::Parse(text, path, {static_cast<ScalarType>(real), warn}));
  ASSIGN_OR_RETURN(auto connection, SharedConnection());
  ASSIGN_OR_RETURN(auto compiled,
                   Stencil::Compile(std::move(connection), std::move(program), options));
  *stencil = new stencild_stencil{std::move(compiled)};
  return absl::OkStatus();
}

// Returns the parameter called `name`, and forgets its previous argument. If setting the new
// argument then fails, no later run can use the old one by mistake.
absl::StatusOr<const Parameter*> Vacate(stencild_stencil* stencil, const char* name, int type) {
  if (stencil == nullptr || name == nullptr) return Invalid("the stencil or the name is null");
  const Signature& signature = stencil->compiled->program().signature;
  const ParameterId id = signature.FindParameter(name);
  if (id == kNone) return Invalid("there is no parameter '", name, "'");
  stencil->arguments.erase(name);
  if (type < STENCILD_BOOL || type > STENCILD_F64) {
    return Invalid("'", name, "': ", type, " is not the number of a type");
  }
  const Parameter& parameter = signature.parameters[id];
  if (const auto given = static_cast<ScalarType>(type); given != parameter.type) {
    return Invalid("'", name, "' must be ", Name(parameter.type), ", not ", Name(given));
  }
  return &parameter;
}

absl::Status Set(stencild_stencil* stencil, const char* name, int type, const void* value) {
  ASSIGN_OR_RETURN(const Parameter* parameter, Vacate(stencil, name, type));
  if (parameter->kind != ParameterKind::kScalar)
    return Invalid("'", name, "' is an array: bind it");
  if (value == nullptr) return Invalid("the value of '", name, "' is null");
  stencil->arguments.emplace(name, Scalar::Load(parameter->type, value));
  return absl::OkStatus();
}

absl::Status Bind(stencild_stencil* stencil, const char* name, int type, void* data, int rank,
                  const stencild_axis* axes) {
  ASSIGN_OR_RETURN(const Parameter* parameter, Vacate(stencil, name, type));
  if (parameter->kind == ParameterKind::kScalar) return Invalid("'", name, "' is a number: set it");
  if (rank != parameter->dimensions.size()) {
    return Invalid("'", name, "' must have ", parameter->dimensions.size(), " axes, not ", rank);
  }
  if (rank > 0 && axes == nullptr) return Invalid("the axes of '", name, "' are null");
  const Signature& signature = stencil->compiled->program().signature;
  Array array = {.data = data, .type = parameter->type};
  for (int i = 0; i < rank; ++i) {
    const bool is_local =
        signature.dimensions[parameter->dimensions[i]].kind == DimensionKind::kLocal;
    array.axes.push_back(
        {.start = is_local ? 0 : axes[i].start, .size = axes[i].size, .stride = axes[i].stride});
  }
  if (data == nullptr && !array.empty()) return Invalid("the data of '", name, "' is null");
  stencil->arguments.emplace(name, std::move(array));
  return absl::OkStatus();
}

}  // namespace
}  // namespace stencild

int stencild_load(const char* path, const char* backend, int layout, stencild_stencil** stencil) {
  return stencild_load_real(path, backend, layout, STENCILD_F64, stencil);
}

int stencild_load_real(const char* path, const char* backend, int layout, int real,
                       stencild_stencil** stencil) {
  return stencild::Report([&] { return stencild::Load(path, backend, layout, real, stencil); });
}

int stencild_set(stencild_stencil* stencil, const char* name, int type, const void* value) {
  return stencild::Report([&] { return stencild::Set(stencil, name, type, value); });
}

int stencild_bind(stencild_stencil* stencil, const char* name, int type, void* data, int rank,
                  const stencild_axis* axes) {
  return stencild::Report([&] { return stencild::Bind(stencil, name, type, data, rank, axes); });
}

int stencild_run(stencild_stencil* stencil, void* stream) {
  return stencild::Report([&] {
    if (stencil == nullptr) return stencild::Invalid("the stencil is null");
    return stencil->compiled->RunNamed(stencil->arguments, {reinterpret_cast<uintptr_t>(stream)});
  });
}

void stencild_free(stencild_stencil* stencil) { delete stencil; }

const char* stencild_error() { return stencild::last_error.c_str(); }
