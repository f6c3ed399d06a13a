find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS iostreams)

nanobind_add_module(innet_python NB_SUPPRESS_WARNINGS binding/module.cpp)
target_link_libraries(innet_python PRIVATE Boost::iostreams)
innet_link_compiled_first(innet_python)
target_compile_definitions(innet_python PRIVATE INNET_VERSION="${PROJECT_VERSION}")
# Other packages in the process have other versions of Eigen, Boost and nlohmann/json.
target_link_options(innet_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/binding/exports.map)
set(package ${CMAKE_CURRENT_BINARY_DIR}/innet)
set_target_properties(innet_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS innet_python DESTINATION innet)
  install(TARGETS innet_command DESTINATION ${SKBUILD_SCRIPTS_DIR})
  if(TARGET innet_grpc)
    install(TARGETS innet_grpc DESTINATION ${SKBUILD_DATA_DIR}/lib/innet)
  endif()
else()
  # With these links, the build directory's python/ has the whole package, for PYTHONPATH.
  file(MAKE_DIRECTORY ${package})
  file(GLOB names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/innet innet/*.py* innet/_exporter)
  foreach(name ${names})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/innet/${name} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
