# Adds innet::compiled, a static library of the functions that innet's headers mark INNET_API.
# It is built only if something links it, from the headers under `include_dir`.
function(innet_add_compiled include_dir)
  # One source for each of these lists of folders: every further source parses the headers again.
  set(units "io" "mapping,verify,pipeline,codegen" "train,engine,classify,driver")
  set(sources)
  foreach(unit IN LISTS units)
    string(REPLACE "," ";" folders ${unit})
    list(GET folders 0 name)
    list(TRANSFORM folders REPLACE ".+" "${include_dir}/innet/\\0/impl/*.hpp")
    file(GLOB includes CONFIGURE_DEPENDS RELATIVE ${include_dir} ${folders})
    list(TRANSFORM includes REPLACE ".+" "#include <\\0>\n")
    list(JOIN includes "" text)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/innet_compiled/${name}.cpp)
    file(CONFIGURE OUTPUT ${source} CONTENT "${text}")
    list(APPEND sources ${source})
  endforeach()

  add_library(innet_compiled STATIC EXCLUDE_FROM_ALL ${sources})
  add_library(innet::compiled ALIAS innet_compiled)
  target_link_libraries(innet_compiled PUBLIC innet::innet)
  target_compile_definitions(innet_compiled PUBLIC INNET_COMPILED)
  set_target_properties(innet_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()
