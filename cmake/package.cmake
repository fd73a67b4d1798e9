# The .deb, which installs the systemd unit but does not start it.

# Only the package wants these, since they lie outside any prefix.
install(FILES config/backstop.yaml DESTINATION /etc/backstop COMPONENT system EXCLUDE_FROM_ALL)
install(FILES deploy/systemd/backstop.service DESTINATION /usr/lib/systemd/system COMPONENT system EXCLUDE_FROM_ALL)
file(WRITE ${PROJECT_BINARY_DIR}/conffiles "/etc/backstop/backstop.yaml\n")

# Our licence, and those of the libraries in the program. Boost asks for none.
file(READ LICENSE licences)
foreach(package libcli11-dev libfmt-dev libnghttp2-dev libprotozero-dev libsqlite3-dev libssl-dev libyaml-cpp-dev
        zlib1g-dev)
  set(notice ${CMAKE_SYSROOT}/usr/share/doc/${package}/copyright)
  if(EXISTS ${notice})  # a slim image may have left it out
    file(READ ${notice} text)
    string(APPEND licences "\n======== ${package}\n\n${text}")
  endif()
endforeach()
file(WRITE ${PROJECT_BINARY_DIR}/copyright "${licences}")
install(FILES ${PROJECT_BINARY_DIR}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Backstop maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Sidecar proxy with sane timeouts, retries and deduplication for LLM calls")
set(CPACK_PACKAGE_DESCRIPTION "Point an SDK's base_url at it, and edit one YAML policy for each vendor.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL Unspecified system)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, libc6 (>= 2.34)")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/conffiles)
include(CPack)
