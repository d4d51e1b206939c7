// The forms in which a profile is shown.

#ifndef STENCILD_CLIENT_PROFILE_REPORT_H_
#define STENCILD_CLIENT_PROFILE_REPORT_H_

#include <string>

#include "client/profile/profile.h"

namespace stencild::profile {

// Returns a table of the programs and their kernels, with the program that took longest first.
std::string ToTable(const Profile& profile);

// Returns the same rows as JSON.
std::string ToJson(const Profile& profile);

// Returns the events in Chrome's JSON trace format, which Perfetto opens.
std::string ToTrace(const Profile& profile);

}  // namespace stencild::profile

#endif  // STENCILD_CLIENT_PROFILE_REPORT_H_
