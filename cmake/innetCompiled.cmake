# Adds innet::compiled, a static library of the functions that innet's headers mark INNET_API.
# It is built only if something links it, from the headers under `include_dir`.
function(innet_add_compiled include_dir)
  # It has one source, since each further one would compile the shared templates again.
  file(GLOB includes CONFIGURE_DEPENDS RELATIVE ${include_dir} ${include_dir}/innet/*/impl/*.hpp)
  list(TRANSFORM includes REPLACE ".+" "#include <\\0>\n")
  list(JOIN includes "" text)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/innet_compiled.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "${text}")

  add_library(innet_compiled STATIC EXCLUDE_FROM_ALL ${source})
  add_library(innet::compiled ALIAS innet_compiled)
  target_link_libraries(innet_compiled PUBLIC innet::innet)
  target_compile_definitions(innet_compiled PUBLIC INNET_COMPILED)
  set_target_properties(innet_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()
