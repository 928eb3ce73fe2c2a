# What `cmake --install` and `cpack` make. The libraries go to PREFIX/lib on every distribution:
# the command finds them from its own path, so an installation can be moved.
include(CMakePackageConfigHelpers)

set_target_properties(selftrace-loader PROPERTIES EXPORT_NAME selftrace)
install(TARGETS selftrace selftrace-agent RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(TARGETS selftrace-loader EXPORT selftrace LIBRARY DESTINATION lib INCLUDES DESTINATION include)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.h)
install(FILES ${headers} DESTINATION include)

configure_file(selftrace.pc.in selftrace.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/selftrace.pc DESTINATION lib/pkgconfig)
install(EXPORT selftrace NAMESPACE selftrace:: FILE selftrace-config.cmake
  DESTINATION lib/cmake/selftrace)
write_basic_package_version_file(selftrace-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/selftrace-config-version.cmake
  DESTINATION lib/cmake/selftrace)

# In the checkout's layout, so that the links between them hold.
set(documents share/doc/selftrace)
file(GLOB settings_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/samples/*.ini)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${documents})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${documents})
install(FILES ${settings_files} DESTINATION ${documents}/samples)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/samples/deploy DESTINATION ${documents}/samples OPTIONAL)

# The licences of the archives that are linked in, from where Debian and Ubuntu keep them.
foreach(library inih lz4 iberty md)
  install(FILES /usr/share/doc/lib${library}-dev/copyright OPTIONAL
    DESTINATION ${documents}/licenses/lib${library})
endforeach()

# The generator has to run here.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  file(GLOB sources CONFIGURE_DEPENDS manual/*.c)
  file(GLOB templates CONFIGURE_DEPENDS completion/*)
  add_executable(selftrace-manual ${sources})
  target_link_libraries(selftrace-manual PRIVATE st_cli)
  string(TIMESTAMP date %Y-%m-%d UTC) # or that of SOURCE_DATE_EPOCH
  target_compile_definitions(selftrace-manual PRIVATE MANUAL_DATE="${date}")
  set_target_properties(selftrace-manual PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_custom_command(OUTPUT man1/selftrace.1 DEPENDS selftrace-manual ${templates} VERBATIM
    COMMAND ${CMAKE_COMMAND} -E rm -rf man1
    COMMAND ${CMAKE_COMMAND} -E make_directory man1 man5 completion
    COMMAND selftrace-manual ${CMAKE_CURRENT_SOURCE_DIR})
  add_custom_target(manual ALL DEPENDS man1/selftrace.1)

  set(made ${CMAKE_CURRENT_BINARY_DIR})
  install(DIRECTORY ${made}/man1 ${made}/man5 DESTINATION share/man)
  install(FILES ${made}/completion/selftrace.bash
    DESTINATION share/bash-completion/completions RENAME selftrace)
  install(FILES ${made}/completion/selftrace.fish DESTINATION share/fish/vendor_completions.d)
  install(FILES ${made}/completion/selftrace.zsh
    DESTINATION share/zsh/site-functions RENAME _selftrace)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The selftrace developers" CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION "\
A library to preload, which samples stacks and records the .NET runtime's
events without root, and the command that collects, reports, converts and
compares its traces.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian_layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These two are opened with dlopen, which dpkg-shlibdeps does not see.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libunwind8)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libdebuginfod1)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libedit2)
include(CPack)
