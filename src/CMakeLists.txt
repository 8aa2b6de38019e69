function(sources_in result)
  list(TRANSFORM ARGN APPEND "/*.c")
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# The preloaded library. Probes fire with the program's vector registers live, so it uses none, and
# it binds at load time because lazy binding would run the loader inside a probe.
sources_in(runtime_sources runtime adapters)
add_library(stave-runtime MODULE ${runtime_sources}
  base/launcher.c base/proc.c base/programs.c base/programs.c base/secrets.c base/text.c store/clock.c
  store/rules.c store/writer.c)
target_compile_options(stave-runtime PRIVATE -O2 -fvisibility=hidden -mgeneral-regs-only -fno-plt
  -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE -fno-strict-aliasing)
set_source_files_properties(runtime/freestanding.c PROPERTIES COMPILE_OPTIONS -ffreestanding)
target_link_options(stave-runtime PRIVATE -Wl,-z,now,-z,defs,-z,nodelete,--as-needed)
set(versions ${CMAKE_CURRENT_SOURCE_DIR}/runtime/versions.map)
target_link_options(stave-runtime PRIVATE -Wl,--version-script=${versions})
set_target_properties(stave-runtime PROPERTIES LINK_DEPENDS ${versions})
target_link_libraries(stave-runtime PRIVATE ${CMAKE_DL_LIBS} pthread)

# What `stave cc` links into a program.
sources_in(stub_sources stubs)
# hooks.s is given to GCC's assembler as it is, and to Clang as a header.
configure_file(stubs/hooks.s ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hooks.s COPYONLY)
file(READ stubs/hooks.s hooks)
string(REGEX REPLACE "#[^\n]*\n" "" hooks "${hooks}")
string(REGEX REPLACE "([\\\\\"])" "\\\\\\1" hooks "${hooks}")
string(REPLACE "\n" "\\n\"\n\"" hooks "${hooks}")
file(GENERATE OUTPUT ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hooks.h CONTENT
  "#pragma clang system_header\n#if !defined(__ASSEMBLER__) && defined(__x86_64__)\n__asm__(\"${hooks}\");\n#endif\n")
file(GENERATE OUTPUT hooks.c CONTENT
  "__asm__(\"${hooks}\");\n")
add_library(stave-stubs STATIC ${stub_sources} ${CMAKE_CURRENT_BINARY_DIR}/hooks.c)
set_target_properties(stave-stubs PROPERTIES OUTPUT_NAME stave POSITION_INDEPENDENT_CODE ON
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_options(stave-stubs PRIVATE -O2 -g0 -fvisibility=hidden)
foreach(header stave.h stave.f90)
  configure_file(../include/stave/${header} ${PROJECT_BINARY_DIR}/include/stave/${header} COPYONLY)
endforeach()

find_program(GFORTRAN gfortran)
if(GFORTRAN)
  set(module ${PROJECT_BINARY_DIR}/include/stave/stave.mod)
  add_custom_command(OUTPUT ${module} DEPENDS ../include/stave/stave.f90
    WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/include/stave
    COMMAND ${GFORTRAN} -fsyntax-only stave.f90 COMMAND ${CMAKE_COMMAND} -E touch stave.mod)
  add_custom_target(stave-fortran-module ALL DEPENDS ${module})
endif()

add_executable(stave-agent agent/main.c)
set_target_properties(stave-agent PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# The offline half.
find_package(PkgConfig REQUIRED)
pkg_check_modules(OFFLINE REQUIRED IMPORTED_TARGET libdw libelf yajl)
sources_in(offline_sources base store model analysis views)
add_library(stave-offline STATIC ${offline_sources})
target_link_libraries(stave-offline PUBLIC PkgConfig::OFFLINE Zydis -l:libstdc++.so.6 m)
if(STAVE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(stave-offline PUBLIC ${sanitizers})
  target_link_options(stave-offline PUBLIC ${sanitizers})
endif()

sources_in(cli_sources cli)
list(FILTER cli_sources EXCLUDE REGEX "/cli/planner/main.c$")
add_executable(stave ${cli_sources})
target_link_libraries(stave PRIVATE stave-offline)

add_executable(stave-planner cli/planner/main.c)
set_target_properties(stave-planner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_link_libraries(stave-planner PRIVATE stave-offline)

install(TARGETS stave DESTINATION bin)
install(TARGETS stave-runtime stave-agent stave-planner DESTINATION lib/stave)
install(TARGETS stave-stubs DESTINATION lib)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hooks.s ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/hooks.h
  DESTINATION lib/stave)
install(DIRECTORY ${PROJECT_BINARY_DIR}/include/stave DESTINATION include)
install(DIRECTORY ../docs/ DESTINATION share/doc/stave)
install(FILES ../LICENSE DESTINATION share/doc/stave)
