find_package(CLI11 2.1 QUIET)
find_package(Boost 1.74 QUIET CONFIG COMPONENTS iostreams)
if(NOT TARGET CLI11::CLI11 OR NOT TARGET Boost::iostreams OR NOT TARGET nlohmann_json::nlohmann_json
    OR NOT TARGET Eigen3::Eigen OR NOT INNET_PCAP_INCLUDE_DIR OR NOT INNET_PCAP_LIBRARY)
  message(FATAL_ERROR "The innet command needs CLI11, Boost with Iostreams, Eigen, nlohmann/json "
    "and libpcap. On Debian or Ubuntu: apt-get install libcli11-dev libboost-dev "
    "libboost-iostreams-dev libeigen3-dev nlohmann-json3-dev libpcap-dev. "
    "For the headers alone, configure with -DINNET_BUILD_COMMAND=OFF -DBUILD_TESTING=OFF.")
endif()

add_executable(innet_command innet/main.cpp innet/sinc.cpp innet/xdp.cpp)
target_link_libraries(innet_command PRIVATE Boost::iostreams CLI11::CLI11)
innet_link_compiled_first(innet_command)
target_compile_definitions(innet_command PRIVATE INNET_VERSION="${PROJECT_VERSION}")
set_target_properties(innet_command PROPERTIES
  OUTPUT_NAME innet RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# main.cpp only parses flags, and optimising CLI11 fully is slow.
set_source_files_properties(innet/main.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

# Only `innet xdp` needs libbpf, and says so if it was built without.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(LIBBPF QUIET IMPORTED_TARGET libbpf>=1.0)
endif()
if(LIBBPF_FOUND)
  target_link_libraries(innet_command PRIVATE PkgConfig::LIBBPF)
  target_compile_definitions(innet_command PRIVATE INNET_HAS_LIBBPF)
endif()

# The same goes for gRPC, and `innet deploy`, `status` and `events`. Its CMake package would need
# protoc and its plugins too.
option(INNET_WITH_GRPC "Let the command talk to live switches, if gRPC is installed" ON)
if(INNET_WITH_GRPC AND PKG_CONFIG_FOUND AND INNET_PROTOZERO_INCLUDE_DIR)
  pkg_check_modules(INNET_GRPC QUIET IMPORTED_TARGET GLOBAL grpc++>=1.51)
endif()
if(TARGET PkgConfig::INNET_GRPC)
  # The command loads this module from ../lib/innet, in a build, a prefix and a wheel alike.
  add_library(innet_grpc MODULE innet/grpc.cpp)
  target_link_libraries(innet_grpc PRIVATE innet::innet PkgConfig::INNET_GRPC)
  set_target_properties(innet_grpc PROPERTIES
    PREFIX "" OUTPUT_NAME grpc LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/innet)
  add_dependencies(innet_command innet_grpc)
  target_link_libraries(innet_command PRIVATE ${CMAKE_DL_LIBS})
  target_compile_definitions(innet_command PRIVATE INNET_GRPC_MODULE="lib/innet/grpc.so")
  if(INNET_INSTALL)
    cmake_path(SET module_dir NORMALIZE ${CMAKE_INSTALL_BINDIR}/../lib/innet)
    install(TARGETS innet_grpc DESTINATION ${module_dir})
  endif()
endif()

if(INNET_INSTALL)
  install(TARGETS innet_command)
endif()
