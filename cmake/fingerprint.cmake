# Computes the compiler's fingerprint: a digest of every project file that the compiler is built
# from. Paths in all lists are relative to the project's root, so the digest does not depend on
# where the project lies.
#
# When it is included, this file only defines functions. The build also runs it as a script:
#
#   cmake -DROOT=<project> -DSOURCES=<list> -DOUTPUT=<file> -P fingerprint.cmake
#
# That writes the definition of CompilerFingerprint() to OUTPUT, and a depfile to OUTPUT.d. The
# headers are found then, and not while configuring, so a new #include needs no reconfiguration.

cmake_policy(VERSION 3.25)

# Lists the sources and the CMakeLists.txt of `target`, and of every target of this project that it
# links, directly or not. A .proto file stands for the code that is generated from it.
function(stencild_linked_sources out_var target)
  set(pending ${target})
  set(visited "")
  set(files "")
  while(NOT pending STREQUAL "")
    list(POP_FRONT pending target)
    string(REGEX REPLACE "^\\$<(BUILD_INTERFACE|LINK_ONLY):(.*)>$" "\\2" target "${target}")
    if(NOT TARGET "${target}" OR target IN_LIST visited)
      continue()
    endif()
    list(APPEND visited ${target})
    get_target_property(is_imported ${target} IMPORTED)
    if(is_imported)
      continue()
    endif()

    get_target_property(folder ${target} SOURCE_DIR)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(TRANSFORM sources REPLACE "^.*/(stencild/v1/[^/]+)\\.pb\\.(cc|h)$" "\\1.proto")
    foreach(source IN LISTS sources ITEMS CMakeLists.txt)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} NORMALIZE)
      cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      list(APPEND files ${source})
    endforeach()
    get_property(links TARGET ${target} PROPERTY LINK_LIBRARIES)
    get_property(interface_links TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
    list(APPEND pending ${links} ${interface_links})
  endwhile()
  list(REMOVE_DUPLICATES files)
  set(${out_var} ${files} PARENT_SCOPE)
endfunction()

# Lists, in sorted order, `sources` and every file under `root` that they include, directly or not.
# It ignores #if, so the list does not depend on the build's options.
function(stencild_with_headers out_var root sources)
  set(files ${sources})
  set(pending ${sources})
  while(NOT pending STREQUAL "")
    list(POP_FRONT pending file)
    cmake_path(GET file PARENT_PATH folder)
    set(directive "^ *# *include *[\"<]([^\">]+)[\">]")
    file(STRINGS ${root}/${file} lines REGEX "${directive}")
    foreach(line IN LISTS lines)
      if(NOT line MATCHES "${directive}")
        continue()
      endif()
      foreach(header ${CMAKE_MATCH_1} include/${CMAKE_MATCH_1} ./${folder}/${CMAKE_MATCH_1})
        cmake_path(NORMAL_PATH header)
        if(header IN_LIST files OR header MATCHES "^\\.\\./")
          continue()
        endif()
        if(EXISTS ${root}/${header} AND NOT IS_DIRECTORY ${root}/${header})
          list(APPEND files ${header})
          list(APPEND pending ${header})
        endif()
      endforeach()
    endforeach()
  endwhile()
  list(SORT files)
  set(${out_var} ${files} PARENT_SCOPE)
endfunction()

# Computes the SHA-256 of the names and contents of `files`.
function(stencild_digest out_var root files)
  set(digests "")
  foreach(file IN LISTS files)
    file(SHA256 ${root}/${file} digest)
    string(APPEND digests "${digest} ${file}\n")
  endforeach()
  string(SHA256 digest "${digests}")
  set(${out_var} ${digest} PARENT_SCOPE)
endfunction()

if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  stencild_with_headers(files ${ROOT} "${SOURCES}")
  stencild_digest(fingerprint ${ROOT} "${files}")
  file(WRITE ${OUTPUT} "#include \"backends/fingerprint.h\"
const char* stencild::backends::CompilerFingerprint() { return \"${fingerprint}\"; }
")

  list(TRANSFORM files PREPEND ${ROOT}/)
  string(REPLACE " " "\\ " rule "${OUTPUT}:;${files}")
  string(REPLACE ";" " \\\n  " rule "${rule}")
  file(WRITE ${OUTPUT}.d "${rule}\n")
endif()
