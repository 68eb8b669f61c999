# `cmake --install` installs the component "broker". The .deb adds "debian".
include(GNUInstallDirs)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME broker)

configure_file(packaging/leveret.1.in leveret.1 @ONLY)
install(TARGETS leveret)
install(FILES packaging/leveret.service DESTINATION lib/systemd/system)
install(FILES packaging/leveret.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/leveret)
install(FILES packaging/completion.bash
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME leveret)
install(FILES ${PROJECT_BINARY_DIR}/leveret.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/leveret)

install(FILES packaging/leveret.conf DESTINATION /etc/leveret COMPONENT debian EXCLUDE_FROM_ALL)
install(CODE [[
  execute_process(COMMAND gzip -9n "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/man/man1/leveret.1"
                  COMMAND_ERROR_IS_FATAL ANY)
]] COMPONENT debian EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS
  "${PROJECT_BINARY_DIR};Leveret;broker;/;${PROJECT_BINARY_DIR};Leveret;debian;/")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_NAME leveret)
set(CPACK_PACKAGE_CONTACT "The Leveret project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "durable AMQP 0-9-1 message broker")
set(CPACK_PACKAGE_DESCRIPTION "Leveret works with RabbitMQ's clients and management tools. It keeps
backlogs on disk, and confirms a persistent message only after its fsync.")
set(CPACK_STRIP_FILES ON)

# A package fits only the system whose libraries it was linked with, so its version names that.
cmake_host_system_information(RESULT system QUERY DISTRIB_ID)
cmake_host_system_information(RESULT system_version QUERY DISTRIB_VERSION_ID)
string(REGEX REPLACE "[^a-z0-9.]" "" system "${system}${system_version}")
set(CPACK_DEBIAN_PACKAGE_RELEASE "1+${system}")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "passwd, init-system-helpers (>= 1.54)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, ca-certificates")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA packaging/debian/*)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
