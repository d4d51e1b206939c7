find_package(SQLite3 3.35 REQUIRED)

stencild_library(cache
  SOURCES cache.cc database.cc database_file.cc job_records.cc pinned_blobs.cc store.cc
  PUBLIC stencild::base absl::time
  PRIVATE SQLite::SQLite3)
