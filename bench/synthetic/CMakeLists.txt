add_executable(stave-synthetic main.c node.c patterns.c recorder.c)
add_executable(stave-crowd crowd/main.c crowd/code.c crowd/rank.c node.c)
# Its runs name its own functions and lines.
set_source_files_properties(crowd/code.c PROPERTIES COMPILE_OPTIONS "-O0;-g")
foreach(generator stave-synthetic stave-crowd)
  set_target_properties(${generator} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  target_link_libraries(${generator} PRIVATE stave-offline)
endforeach()
