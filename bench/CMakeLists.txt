# Only `make bench` builds it.
stencild_executable(stencild_transfers SOURCES transfers.cc LINK stencild::client stencild::service)
set_target_properties(stencild_transfers PROPERTIES EXCLUDE_FROM_ALL ON)
