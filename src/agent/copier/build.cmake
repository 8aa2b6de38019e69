target_sources(stave-core PRIVATE base/unseen.c store/staging.c)

# It needs only libc, which compute nodes are sure to have.
add_executable(stave-copier agent/copier/chunks.c agent/copier/copy.c agent/copier/main.c
  base/cpu.c base/memory.c base/secrets.c base/text.c base/unseen.c store/clock.c store/staging.c
  store/trace_room.c store/writer.c)
set_target_properties(stave-copier PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_link_libraries(stave-copier PRIVATE pthread)
install(TARGETS stave-copier DESTINATION lib/stave)
