# Settings for building innet itself. A project that includes innet gets none of them.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wconversion)

option(INNET_WERROR "Treat warnings as errors" OFF)
if(INNET_WERROR)
  add_compile_options(-Werror)
endif()

option(INNET_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(INNET_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

# For the tests and benchmarks of the device headers. CCCL 3 keeps Thrust in a folder of its own.
find_path(INNET_THRUST_INCLUDE_DIR thrust/version.h PATH_SUFFIXES cccl)
if(INNET_THRUST_INCLUDE_DIR)
  include_directories(SYSTEM ${INNET_THRUST_INCLUDE_DIR})
endif()
