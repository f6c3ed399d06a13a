# The install rules, and the packages that CPack makes of them.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/innet)
write_basic_package_version_file(innetConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(TARGETS innet EXPORT innetTargets)
install(EXPORT innetTargets NAMESPACE innet:: DESTINATION ${package_dir})
install(FILES cmake/innetConfig.cmake cmake/innetDependencies.cmake cmake/innetCompiled.cmake
  ${PROJECT_BINARY_DIR}/innetConfigVersion.cmake DESTINATION ${package_dir})
install(DIRECTORY include/innet TYPE INCLUDE)
install(PROGRAMS tools/export_sklearn.py DESTINATION ${CMAKE_INSTALL_DATADIR}/innet)
install(DIRECTORY python/innet/_exporter DESTINATION ${CMAKE_INSTALL_DATADIR}/innet
  PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE TYPE DOC)

# The file finds the headers from its own place, so that the prefix can be moved.
file(RELATIVE_PATH pkgconfig_to_include
  ${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/innet.pc.in innet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/innet.pc DESTINATION ${CMAKE_INSTALL_DATADIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_CONTACT "The innet maintainers")
  set(CPACK_PACKAGE_DESCRIPTION "Maps trained models and rule sets to match-action tables.")
  set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "/build/")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "libboost-dev, libeigen3-dev, nlohmann-json3-dev, libpcap-dev")
  include(CPack)
endif()
