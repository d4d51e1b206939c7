// Serves the kernel calls of wire.h on its standard input. With an argument, it prints the default
// target of its processor instead. It needs only the C and C++ libraries, and so is quick to
// cross-compile.

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <string>

#include "base/abi/cpu.h"
#include "runtime/cpu/host.h"
#include "tests/emulation/wire.h"

namespace stencild::emulation {
namespace {

// A block's copy in the shared file, mapped between inaccessible pages.
class Copy {
 public:
  explicit Copy(Block block) : block_(block) {
    const int64_t page = sysconf(_SC_PAGESIZE);
    const int64_t before = block.offset % page;
    const int64_t usable = (before + block.size() + page - 1) / page * page;
    mapped_ = usable + 2 * page;
    mapping_ =
        static_cast<char*>(mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (mapping_ == MAP_FAILED ||
        mmap(mapping_ + page, usable, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, kSharedFile,
             block.offset - before) == MAP_FAILED) {
      throw std::bad_alloc();
    }
    contents_ = mapping_ + page + before;
  }
  Copy(const Copy&) = delete;
  Copy& operator=(const Copy&) = delete;
  ~Copy() { munmap(mapping_, mapped_); }

  // Where an address of the test lies in this copy, or null if it does not.
  char* Find(const char* address) const {
    const bool inside = address >= block_.start && address < block_.stop;
    return inside ? &contents_[address - block_.start] : nullptr;
  }

 private:
  Block block_;
  size_t mapped_;
  char* mapping_;
  char* contents_;
};

// Unloads the library that it loaded last.
void* Load(const std::string& code) {
  static void* library = nullptr;
  if (library != nullptr) dlclose(library);
  const int file = memfd_create("kernels", 0);
  if (write(file, code.data(), code.size()) != code.size()) throw std::bad_alloc();
  library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW | RTLD_LOCAL);
  close(file);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

void Call(const Wire& wire, void* library) {
  const auto symbol = wire.Receive<std::string>();
  auto buffers = wire.Receive<std::vector<char*>>();
  const auto geometry = wire.Receive<std::vector<Geometry>>();
  const auto formulas = wire.Receive<std::vector<uint64_t>>();
  const auto ranges = wire.Receive<std::vector<Interval>>();
  std::deque<Copy> copies;
  for (const Block block : wire.Receive<std::vector<Block>>()) copies.emplace_back(block);
  for (char*& buffer : buffers) {
    const auto copy = std::ranges::find_if(copies, [&](auto& c) { return c.Find(buffer); });
    buffer = copy != copies.end() ? copy->Find(buffer) : nullptr;
  }
  const auto kernel = reinterpret_cast<KernelFunction>(dlsym(library, symbol.c_str()));
  if (kernel == nullptr) throw std::runtime_error("there is no kernel " + symbol);
  kernel(buffers.data(), geometry.data(), formulas.data(), ranges.data());
  wire.Send(std::string());
}

void Serve(const Wire& wire) {
  void* library = nullptr;
  while (wire.HasMore()) {
    const auto target = wire.Receive<std::string>();
    if (!runtime::cpu::HostRuns(target)) throw std::runtime_error("it cannot run " + target);
    if (const auto code = wire.Receive<std::string>(); !code.empty()) library = Load(code);
    Call(wire, library);
  }
}

}  // namespace
}  // namespace stencild::emulation

int main(int argc, char** /*argv*/) try {
  if (argc > 1) {
    std::puts(stencild::runtime::cpu::HostTarget().c_str());
  } else {
    stencild::emulation::Serve(stencild::emulation::Wire(STDIN_FILENO));
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "the guest failed: %s\n", error.what());
  return 1;
}
