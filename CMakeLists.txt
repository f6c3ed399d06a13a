cmake_minimum_required(VERSION 3.21)
project(innet VERSION 0.1.0 DESCRIPTION "In-network computing" LANGUAGES CXX)

option(INNET_BUILD_COMMAND "Build the innet command" ${PROJECT_IS_TOP_LEVEL})
option(INNET_INSTALL "Add innet's install rules" ${PROJECT_IS_TOP_LEVEL})
option(INNET_BUILD_PYTHON "Build the Python package, which needs the command too" OFF)
include(GNUInstallDirs)

add_library(innet INTERFACE)
add_library(innet::innet ALIAS innet)
target_compile_features(innet INTERFACE cxx_std_20)
target_include_directories(innet INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
include(cmake/innetDependencies.cmake)
innet_link_dependencies(innet)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/development.cmake)
endif()

include(cmake/innetCompiled.cmake)
innet_add_compiled(${PROJECT_SOURCE_DIR}/include)

# Links innet::compiled before the target's own code. The linker keeps the first copy of an inline
# function, and the library's is the one that is fully optimised.
function(innet_link_compiled_first target)
  target_link_libraries(${target} PRIVATE innet::compiled)
  target_link_options(${target} PRIVATE $<TARGET_OBJECTS:innet_compiled>)
endfunction()

if(INNET_BUILD_COMMAND)
  add_subdirectory(tools)
endif()

if(INNET_BUILD_PYTHON)
  add_subdirectory(python)
endif()

if(INNET_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(benchmarks EXCLUDE_FROM_ALL)
  option(BUILD_TESTING "Build the tests and the example" ON)
  if(BUILD_TESTING)
    enable_testing()
    # Compiling the tests takes far longer than running them. The library stays optimised.
    set(INNET_TEST_OPTIMIZATION -O0 CACHE STRING "The flag for the tests' and examples' own code")
    add_compile_options(${INNET_TEST_OPTIMIZATION})
    add_subdirectory(examples)
    add_subdirectory(tests)
  endif()
endif()
