find_package(nlohmann_json CONFIG REQUIRED)

stencild_executable(outdated_daemon SOURCES outdated_daemon.cc LINK stencild::rpc)
set_target_properties(outdated_daemon PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

stencild_test(end_to_end_test
  SOURCES daemon_test.cc processes.cc protocol_test.cc stencilctl_test.cc
          job_client_test.cc stencilctl_explain_test.cc stencilctl_steps_test.cc
          user_daemon_test.cc
  LINK stencild::client stencild::file_arguments stencild::rpc stencild::stand_in
       nlohmann_json::nlohmann_json)
add_dependencies(end_to_end_test outdated_daemon stencild stencild_job_demo stencilctl)
target_compile_definitions(end_to_end_test PRIVATE
  JOB_DEMO_PROGRAM="$<TARGET_FILE:stencild_job_demo>"
  OUTDATED_DAEMON_PROGRAM="$<TARGET_FILE:outdated_daemon>"
  STENCILD_PROGRAM="$<TARGET_FILE:stencild>"
  STENCILCTL_PROGRAM="$<TARGET_FILE:stencilctl>")
