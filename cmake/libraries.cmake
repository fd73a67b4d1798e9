# Finds the libraries that Backstop is built on.

find_package(Threads REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_path(PROTOZERO_FOLDER protozero/pbf_writer.hpp REQUIRED)
find_path(NGHTTP2_FOLDER nghttp2/nghttp2.h REQUIRED)
find_path(YAML_FOLDER yaml-cpp/yaml.h REQUIRED)
include_directories(SYSTEM ${PROTOZERO_FOLDER} ${NGHTTP2_FOLDER} ${YAML_FOLDER})

set(FMT_LIBRARY fmt::fmt)
if(BACKSTOP_STATIC)
  set(FMT_LIBRARY fmt::fmt-header-only)  # Debian has no archive of it
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()
find_package(OpenSSL 3.0 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
find_library(NGHTTP2_LIBRARY nghttp2 REQUIRED)
find_library(YAML_LIBRARY yaml-cpp REQUIRED)
