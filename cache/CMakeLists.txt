find_package(SQLite3 3.35 REQUIRED)
# Recent versions of CMake have renamed the target.
set(sqlite SQLite::SQLite3)
if(TARGET SQLite3::SQLite3)
  set(sqlite SQLite3::SQLite3)
endif()

stencild_library(cache
  SOURCES cache.cc database.cc database_file.cc job_records.cc pinned_blobs.cc store.cc
  PUBLIC stencild::base absl::time
  PRIVATE ${sqlite})
