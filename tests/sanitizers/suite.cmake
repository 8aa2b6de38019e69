# A tree on which the whole suite runs. Every sanitizer's report goes to its folder `reports`.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/reports)
function(reporting_object name)
  add_library(${name} OBJECT ${ARGN})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_compile_definitions(${name} PRIVATE STAVE_REPORTS="${PROJECT_BINARY_DIR}/reports")
endfunction()

if(STAVE_SUITE_SANITIZER STREQUAL address)
  set(flag -fsanitize=address,undefined) # STAVE_SANITIZE has given it to the offline half
  reporting_object(undefined-handlers sanitizers/undefined.c)
  target_compile_options(undefined-handlers PRIVATE -mgeneral-regs-only -fno-stack-protector)
  foreach(part core io memory watch)
    target_compile_options(stave-${part} PRIVATE -fsanitize=undefined -Wno-error)
  endforeach()
  foreach(variant "" -io -memory -io-memory -watch)
    target_sources(stave-runtime${variant} PRIVATE $<TARGET_OBJECTS:undefined-handlers>)
  endforeach()
else()
  set(flag -fsanitize=thread)
  target_compile_options(stave-offline PUBLIC ${flag} -O1)
  foreach(target stave-offline stave-feeder dump)
    target_link_options(${target} PUBLIC ${flag})
  endforeach()
endif()

reporting_object(sanitizer-options sanitizers/options.c)
target_sources(stave-offline INTERFACE $<TARGET_OBJECTS:sanitizer-options>)
foreach(target stave-feeder dump)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:sanitizer-options>)
endforeach()

# For the tests' own programs that link a sanitized library.
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/sanitizer-flags
  CONTENT "${flag}\n-Wl,$<TARGET_OBJECTS:sanitizer-options>\n")
