add_library(engine_bridge MODULE engine_bridge.cpp)
target_link_libraries(engine_bridge PRIVATE innet::innet)

add_executable(map_and_verify map_and_verify.cpp)
target_link_libraries(map_and_verify PRIVATE innet::innet)
