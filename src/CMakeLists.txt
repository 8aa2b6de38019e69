function(sources_in result)
  list(TRANSFORM ARGN APPEND "/*.c")
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# The preloaded library. Probes fire with the program's vector registers live, so it uses none, and
# it binds at load time because lazy binding would run the loader inside a probe.
sources_in(runtime_sources runtime adapters)
list(FILTER runtime_sources EXCLUDE REGEX "/adapters/(io|memory|[^/]*/module)/[^/]*$")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(FILTER runtime_sources EXCLUDE REGEX "/runtime/arch/aarch64.c$")
  set(no_vectors -mgeneral-regs-only)
else()
  list(FILTER runtime_sources EXCLUDE REGEX "/(runtime/arch/(x86_64|fast_hooks)|adapters/shmem/symbols).c$")
endif()
add_library(stave-core OBJECT ${runtime_sources}
  counters/opening.c counters/papi.c counters/plan.c counters/reader.c
  base/cpu.c base/launcher.c base/proc.c base/programs.c base/secrets.c base/text.c store/clock.c
  store/events.c store/rules.c store/trace_room.c store/writer.c)
target_compile_options(stave-core PRIVATE ${no_vectors} $<$<C_COMPILER_ID:GNU>:-Wno-psabi>)
set_source_files_properties(runtime/freestanding.c PROPERTIES COMPILE_OPTIONS -ffreestanding)
set(watch_extras adapters/memory/marks.c)
foreach(part core io memory watch)
  if(NOT part STREQUAL core)
    sources_in(part_sources adapters/${part})
    list(APPEND part_sources ${${part}_extras})
    add_library(stave-${part} OBJECT ${part_sources})
    target_compile_options(stave-${part} PRIVATE -fno-builtin)
  endif()
  set_target_properties(stave-${part} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(stave-${part} PRIVATE -O2 -fvisibility=hidden -fno-plt -fno-stack-protector
    -fcf-protection=none -U_FORTIFY_SOURCE -fno-strict-aliasing)
endforeach()

# --io and --memory preload a runtime with more in it, so that they cost nothing when they are off.
set(runtimes stave-runtime stave-runtime-io stave-runtime-memory stave-runtime-io-memory
  stave-runtime-watch)
set(versions ${CMAKE_CURRENT_SOURCE_DIR}/runtime/versions.map)
foreach(runtime ${runtimes})
  string(REGEX MATCHALL "io|memory|watch" parts ${runtime})
  list(TRANSFORM parts PREPEND stave-)
  add_library(${runtime} MODULE $<TARGET_OBJECTS:stave-core>)
  target_link_options(${runtime} PRIVATE -Wl,-z,now,-z,defs,-z,nodelete,--as-needed
    -Wl,--version-script=${versions})
  set_target_properties(${runtime} PROPERTIES LINK_DEPENDS ${versions})
  target_link_libraries(${runtime} PRIVATE ${parts} ${CMAKE_DL_LIBS} pthread)
endforeach()

# What `stave cc` links into a program.
sources_in(stub_sources stubs)
# hooks.s is given to GCC's assembler as it is, and to Clang as a header.
set(hooks_source stubs/hooks_${CMAKE_SYSTEM_PROCESSOR}.s)
configure_file(${hooks_source} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hooks.s COPYONLY)
file(READ ${hooks_source} hooks)
string(REGEX REPLACE "#[^\n]*\n" "" hooks "${hooks}")
string(REGEX REPLACE "([\\\\\"])" "\\\\\\1" hooks "${hooks}")
string(REPLACE "\n" "\\n\"\n\"" hooks "${hooks}")
file(GENERATE OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hooks.h CONTENT
  "#pragma clang system_header\n#if !defined(__ASSEMBLER__) && defined(__${CMAKE_SYSTEM_PROCESSOR}__)\n__asm__(\"${hooks}\");\n#endif\n")
file(GENERATE OUTPUT hooks.c CONTENT
  "__asm__(\"${hooks}\");\n")
add_library(stave-stubs STATIC ${stub_sources} ${CMAKE_CURRENT_BINARY_DIR}/hooks.c)
set_target_properties(stave-stubs PROPERTIES OUTPUT_NAME stave POSITION_INDEPENDENT_CODE ON
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_options(stave-stubs PRIVATE -O2 -g0 -fvisibility=hidden)
foreach(header stave.h stave.f90 read.h plugin.h counters.h stave_counters.f90)
  configure_file(../include/stave/${header} ${PROJECT_BINARY_DIR}/include/stave/${header} COPYONLY)
endforeach()

add_executable(stave-agent agent/main.c)
set_target_properties(stave-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# The offline half.
find_package(PkgConfig REQUIRED)
pkg_check_modules(OFFLINE REQUIRED IMPORTED_TARGET libdw libelf yajl zlib)
sources_in(offline_sources base store counters model formats analysis views)
list(FILTER offline_sources EXCLUDE REGEX "/counters/library/[^/]*$")
include(views/html/assets.cmake)
embed_web_assets(${PROJECT_SOURCE_DIR}/web ${CMAKE_CURRENT_BINARY_DIR}/web_assets.c)
add_library(stave-offline STATIC ${offline_sources} ${CMAKE_CURRENT_BINARY_DIR}/web_assets.c)
set_target_properties(stave-offline PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
# Vector copies of records that were only just built must wait for those stores.
sources_in(replay_sources model/replay analysis/waits analysis/check)
set_source_files_properties(${replay_sources} PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
# GCC clears and copies a structure of 100 bytes with a string instruction, which is slow to start.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(strategy vector_loop:512:noalign,libcall:-1:noalign)
  target_compile_options(stave-offline PRIVATE -mmemset-strategy=${strategy} -mmemcpy-strategy=${strategy})
endif()
target_link_libraries(stave-offline PUBLIC PkgConfig::OFFLINE -l:libstdc++.so.6 m ${CMAKE_DL_LIBS})
if(STAVE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(stave-offline PUBLIC ${sanitizers} -O1 -fno-omit-frame-pointer)
  target_link_options(stave-offline PUBLIC ${sanitizers})
endif()

sources_in(cli_sources attach cli)
list(FILTER cli_sources EXCLUDE REGEX "/main.c$")
add_library(stave-commands STATIC ${cli_sources})
target_link_libraries(stave-commands PUBLIC stave-offline)
include(libraries.cmake)

add_executable(stave cli/main.c)
target_link_libraries(stave PRIVATE stave-commands)

add_executable(stave-planner cli/planner/main.c)
set_target_properties(stave-planner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_link_libraries(stave-planner PRIVATE stave-offline)

# The public API for reading a run. Its SOVERSION stays 1, since the API only grows.
sources_in(api_sources api)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
add_library(stave-read SHARED ${api_sources})
target_link_libraries(stave-read PRIVATE stave-offline pthread)
target_link_options(stave-read PRIVATE -Wl,--version-script=${exports},-z,defs,--as-needed)
set_target_properties(stave-read PROPERTIES SOVERSION 1 LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_executable(stave-feeder feeder/main.c)
set_target_properties(stave-feeder PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/..)
target_link_libraries(stave-feeder PRIVATE stave-read ${CMAKE_DL_LIBS} ${sanitizers})

# The public counter API, and the definitions that it shares with the command.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/counters/library/exports.map)
add_library(stave-counters SHARED counters/library/fortran.c counters/library/sets.c)
target_link_libraries(stave-counters PRIVATE stave-offline pthread)
target_link_options(stave-counters PRIVATE -Wl,--version-script=${exports},-z,defs,--as-needed)
set_target_properties(stave-counters PROPERTIES SOVERSION 1 LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
foreach(file events.ini groups.ini)
  configure_file(../share/counters/${file} ${PROJECT_BINARY_DIR}/share/stave/counters/${file} COPYONLY)
endforeach()
install(TARGETS stave-counters DESTINATION lib)
install(DIRECTORY ../share/counters DESTINATION share/stave)

find_program(GFORTRAN gfortran)
decide_on(FORTRAN ${GFORTRAN})
if(WITH_FORTRAN)
  foreach(name stave stave_counters)
    set(module ${PROJECT_BINARY_DIR}/include/stave/${name}.mod)
    add_custom_command(OUTPUT ${module} DEPENDS ../include/stave/${name}.f90
      WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/include/stave
      COMMAND ${GFORTRAN} -fsyntax-only ${name}.f90 COMMAND ${CMAKE_COMMAND} -E touch ${name}.mod)
    add_custom_target(${name}-fortran-module ALL DEPENDS ${module})
  endforeach()
endif()

# What only one adapter, format or analysis needs is said in its own folder.
file(GLOB parts CONFIGURE_DEPENDS */*/build.cmake)
if(DEFINED STAVE_WITH_CUDA AND NOT STAVE_WITH_CUDA)
  list(FILTER parts EXCLUDE REGEX /cuda/build.cmake$)
endif()
foreach(part ${parts})
  include(${part})
endforeach()
if(TARGET stave-cuda)
  set(has_cuda TRUE)
endif()
decide_on(CUDA "${has_cuda}")

# What an earlier configuration of this tree has left would pass for the feature.
if(NOT WITH_FORTRAN)
  file(REMOVE ${PROJECT_BINARY_DIR}/include/stave/stave.mod ${PROJECT_BINARY_DIR}/include/stave/stave_counters.mod)
endif()
if(NOT WITH_CUDA)
  file(REMOVE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libstave-cuda.so)
endif()

add_executable(dump ../examples/dump.c)
set_target_properties(dump PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
target_link_libraries(dump PRIVATE stave-read ${sanitizers})

install(TARGETS stave DESTINATION bin)
install(TARGETS ${runtimes} stave-agent stave-planner stave-feeder DESTINATION lib/stave)
install(TARGETS stave-stubs stave-read DESTINATION lib)
install(FILES ../examples/in.slab ../examples/dump.c ../examples/memory_source.c ../examples/message_sizes.c DESTINATION share/doc/stave/examples)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hooks.s ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hooks.h
  DESTINATION lib/stave)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/stave DESTINATION include)
install(DIRECTORY ../docs/ DESTINATION share/doc/stave)
install(FILES ../LICENSE DESTINATION share/doc/stave)
