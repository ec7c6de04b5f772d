# Installation and the Debian package. Nothing installed names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
set(pkgconfig_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pkgconfig_to_include ${pkgconfig_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set_target_properties(weft_command PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
set_target_properties(weft PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS weft EXPORT weft_library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS weft_command EXPORT weft_command)
install(DIRECTORY include/weft TYPE INCLUDE)
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

# Two exports, because a cross build can use the command but not the library.
install(EXPORT weft_library NAMESPACE weft:: FILE weft-library.cmake DESTINATION ${package_folder})
install(EXPORT weft_command NAMESPACE weft:: FILE weft-command.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${generated}/weft-config-version.cmake
    COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES
    ${generated}/weft-config-version.cmake
    ${CMAKE_CURRENT_LIST_DIR}/weft-config.cmake
    ${CMAKE_CURRENT_LIST_DIR}/weft-model.cmake
    DESTINATION ${package_folder})

configure_file(${CMAKE_CURRENT_LIST_DIR}/weft.pc.in ${generated}/weft.pc @ONLY)
install(FILES ${generated}/weft.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The Python package, with its own copy of the library. Only pip asks for this component.
install(FILES $<TARGET_FILE:weft> DESTINATION weft RENAME libweft.so
        COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY compiler/python/weft DESTINATION . COMPONENT python EXCLUDE_FROM_ALL
        PATTERN __pycache__ EXCLUDE)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "the weft authors")
    set(CPACK_PACKAGE_DESCRIPTION
        "The weft command, the C library behind it, and their CMake and pkg-config files.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    # The run path leads dpkg-shlibdeps to a link in LLVM's own folder, and it names no package.
    set(CPACK_DEBIAN_PACKAGE_DEPENDS libllvm${LLVM_VERSION_MAJOR})
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    include(CPack)
endif()
