# Links the packages that are present. Each is needed only by the headers that include it, so a
# program that uses the rest does not have to install it.
function(innet_link_dependencies target)
  if(POLICY CMP0167)
    cmake_policy(SET CMP0167 NEW)
  endif()
  find_package(Threads QUIET)
  find_package(Boost 1.74 QUIET)
  find_package(nlohmann_json 3.10 QUIET)
  find_package(Eigen3 QUIET NO_MODULE)
  foreach(dependency Threads::Threads Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json)
    if(TARGET ${dependency})
      target_link_libraries(${target} INTERFACE $<BUILD_INTERFACE:${dependency}>)
    endif()
  endforeach()

  # protozero and libpcap have no CMake package.
  find_path(INNET_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
  if(INNET_PROTOZERO_INCLUDE_DIR)
    target_include_directories(${target} SYSTEM INTERFACE
      $<BUILD_INTERFACE:${INNET_PROTOZERO_INCLUDE_DIR}>)
  endif()
  find_path(INNET_PCAP_INCLUDE_DIR pcap/pcap.h)
  find_library(INNET_PCAP_LIBRARY pcap)
  if(INNET_PCAP_INCLUDE_DIR AND INNET_PCAP_LIBRARY)
    target_include_directories(${target} SYSTEM INTERFACE
      $<BUILD_INTERFACE:${INNET_PCAP_INCLUDE_DIR}>)
    target_link_libraries(${target} INTERFACE $<BUILD_INTERFACE:${INNET_PCAP_LIBRARY}>)
  endif()
endfunction()
