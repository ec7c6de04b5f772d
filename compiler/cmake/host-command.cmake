# weft as part of a cross build. The command has to run on the machine that builds, so it is made by
# a build of its own, which knows nothing of the toolchain.

include(ExternalProject)
set(host_folder ${PROJECT_BINARY_DIR}/host)
ExternalProject_Add(weft_host
    SOURCE_DIR ${PROJECT_SOURCE_DIR}
    BINARY_DIR ${host_folder}
    CONFIGURE_COMMAND ${CMAKE_COMMAND} -E env
        --unset=CC --unset=CFLAGS --unset=LDFLAGS --unset=CMAKE_TOOLCHAIN_FILE
        ${CMAKE_COMMAND} -S <SOURCE_DIR> -B <BINARY_DIR> -G ${CMAKE_GENERATOR}
        -DWEFT_BUILD_TESTS=OFF -DWEFT_WARNINGS_ARE_ERRORS=OFF
    BUILD_BYPRODUCTS ${host_folder}/bin/weft
    INSTALL_COMMAND "")

add_executable(weft::command IMPORTED GLOBAL)
set_target_properties(weft::command PROPERTIES IMPORTED_LOCATION ${host_folder}/bin/weft)
add_dependencies(weft::command weft_host)
