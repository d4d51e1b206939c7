#include "client/python/native/profile.h"

#include <optional>
#include <string>

#include "client/profile/report.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

// It collects from its creation until Stop().
class Profile {
 public:
  void Stop() {
    if (collector_) result_ = collector_->Read();
    collector_.reset();
  }

  template <std::string (*kForm)(const profile::Profile&)>
  nb::bytes As() const {
    const std::string text = collector_ ? kForm(collector_->Read()) : kForm(result_);
    return nb::bytes(text.data(), text.size());
  }

 private:
  std::optional<profile::Collector> collector_{std::in_place};
  profile::Profile result_;
};

}  // namespace

void BindProfile(nb::module_& module) {
  nb::class_<Profile>(module, "Profile")
      .def(nb::init<>())
      .def("stop", &Profile::Stop)
      .def("table", &Profile::As<profile::ToTable>)
      .def("json", &Profile::As<profile::ToJson>)
      .def("trace", &Profile::As<profile::ToTrace>);
}

}  // namespace stencild::python
