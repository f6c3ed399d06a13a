add_library(engine_bridge MODULE engine_bridge.cpp)
target_link_libraries(engine_bridge PRIVATE innet::compiled)

add_library(train_bridge MODULE train_bridge.cpp)
target_link_libraries(train_bridge PRIVATE innet::compiled)

add_executable(map_and_verify map_and_verify.cpp)
target_link_libraries(map_and_verify PRIVATE innet::compiled)

add_executable(flow_state flow_state.cpp)
target_link_libraries(flow_state PRIVATE innet::innet)

add_executable(update update.cpp)
target_link_libraries(update PRIVATE innet::compiled)

add_executable(xdp_sources xdp_sources.cpp)
target_link_libraries(xdp_sources PRIVATE innet::compiled)

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(DPDK QUIET libdpdk)
endif()
if(DPDK_FOUND)
  add_executable(classifier classifier.cpp dpdk_acl.cpp)
  target_include_directories(classifier PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_include_directories(classifier SYSTEM PRIVATE ${DPDK_INCLUDE_DIRS})
  target_link_directories(classifier PRIVATE ${DPDK_LIBRARY_DIRS})
  target_link_libraries(classifier PRIVATE innet::compiled rte_acl rte_eal)
  set_source_files_properties(dpdk_acl.cpp PROPERTIES
    COMPILE_OPTIONS "${DPDK_CFLAGS_OTHER}" SKIP_UNITY_BUILD_INCLUSION ON)
endif()

# scripts/gpu builds this for every back end, without CMake. This target is the serial one.
add_executable(gpu gpu.cpp)
target_include_directories(gpu PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(gpu PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
target_link_libraries(gpu PRIVATE innet::compiled ${CMAKE_DL_LIBS})

add_executable(sinc_benchmark sinc.cpp)
target_include_directories(sinc_benchmark PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(sinc_benchmark PRIVATE innet::compiled)
