# Writes OUTPUT, a C++ file that holds a digest of the contents of SOURCES.

foreach(source IN LISTS SOURCES)
  file(SHA256 ${source} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 fingerprint "${digests}")
file(WRITE ${OUTPUT} "#include \"backends/fingerprint.h\"
const char* stencild::backends::CompilerFingerprint() { return \"${fingerprint}\"; }
")
