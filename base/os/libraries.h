// Finds the optional shared libraries that pip can install beside stencild.

#ifndef STENCILD_BASE_OS_LIBRARIES_H_
#define STENCILD_BASE_OS_LIBRARIES_H_

#include <string>
#include <vector>

namespace stencild {

// Returns a glob pattern for the site-packages folder of the Python environment that this program
// may be installed in.
std::string SitePackages();

// Returns glob patterns of the folders that may hold CUDA's libraries, each with a final slash. The
// empty one stands for the dynamic loader's own search path.
std::vector<std::string> CudaLibraryFolders();

// Loads the first library that matches a glob pattern, and returns its handle or null. A bare file
// name is left for the dynamic loader to find.
void* OpenLibraryMatching(const std::string& pattern);

}  // namespace stencild

#endif  // STENCILD_BASE_OS_LIBRARIES_H_
