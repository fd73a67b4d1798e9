# The .deb, which installs the systemd unit but does not start it, and the tarball.

# bundle(COMPONENT LIBRARY...): copies these beside the program, with their licences.
function(bundle component)
  foreach(name ${ARGN})
    find_library(${name}_LINK ${name} REQUIRED)
    install(CODE "
      execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/bundle-library.sh ${${name}_LINK}
                      \$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX} COMMAND_ERROR_IS_FATAL ANY)"
            COMPONENT ${component} EXCLUDE_FROM_ALL)
  endforeach()
endfunction()

# These change their ABI with each Debian release.
bundle(libraries fmt spdlog yaml-cpp prometheus-cpp-core)

# The .deb depends on these, and a tarball cannot.
bundle(tarball sqlite3 nghttp2)

# Only the package wants these, since they lie outside any prefix.
install(FILES config/backstop.yaml DESTINATION /etc/backstop COMPONENT system EXCLUDE_FROM_ALL)
install(FILES deploy/systemd/backstop.service DESTINATION /usr/lib/systemd/system COMPONENT system EXCLUDE_FROM_ALL)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
file(WRITE ${PROJECT_BINARY_DIR}/conffiles "/etc/backstop/backstop.yaml\n")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Backstop maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Sidecar proxy with sane timeouts, retries and deduplication for LLM calls")
set(CPACK_PACKAGE_DESCRIPTION "Point an SDK's base_url at it, and edit one YAML policy for each vendor.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL Unspecified libraries system)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
# dpkg-shlibdeps would add the libraries that the bundled ones need, though those are bundled too.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "ca-certificates, libc6 (>= 2.36), libstdc++6 (>= 12), libssl3 | libssl3t64, libnghttp2-14 (>= 1.52), libsqlite3-0, zlib1g")

set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/conffiles)
include(CPack)
