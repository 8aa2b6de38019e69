cmake_minimum_required(VERSION 3.18)
project(Stave VERSION 0.1.0 LANGUAGES C)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  message(FATAL_ERROR "Stave runs on Linux, on x86-64 and aarch64.")
endif()
set(oldest_GNU_x86_64 8)
set(oldest_Clang_x86_64 14)
set(oldest_GNU_aarch64 9)
set(oldest ${oldest_${CMAKE_C_COMPILER_ID}_${CMAKE_SYSTEM_PROCESSOR}})
if(NOT oldest OR CMAKE_C_COMPILER_VERSION VERSION_LESS oldest)
  message(FATAL_ERROR "Stave needs GCC 8 or Clang 14 on x86-64, and GCC 9 on aarch64, or later: set CC=gcc. "
                      "The programs it measures may use any compiler.")
endif()

option(STAVE_WERROR "Treat warnings as errors" OFF)
option(STAVE_SANITIZE "Build the offline half with AddressSanitizer and UBSan" OFF)
option(STAVE_TESTS "Build the unit tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE STAVE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${STAVE_WERROR}>:-Werror>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # Characters and sums as on x86-64, and return addresses as runtime/arch/aarch64.h needs them.
  add_compile_options(-fsigned-char -ffp-contract=off -fno-optimize-sibling-calls -mbranch-protection=bti)
endif()
include_directories(src include)

# The build tree has the layout of an installation, and both can be moved.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/stave)

add_subdirectory(src)
add_subdirectory(compat/scorep)
add_subdirectory(packaging)
add_subdirectory(bench/synthetic)

# For pytest, which also runs on the build without unit tests.
add_executable(diagnose tests/diagnose.c)
set_target_properties(diagnose PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tools)
target_link_libraries(diagnose PRIVATE stave-offline)

if(STAVE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
