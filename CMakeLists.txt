cmake_minimum_required(VERSION 3.25)
project(Leveret VERSION 0.1.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the unit tests and micro-benchmarks" ON)
set(LEVERET_SANITIZE "" CACHE STRING
  "Build with a sanitizer: address (with UBSan), thread, or fuzz (address with libFuzzer)")

include(cmake/compiler.cmake)
include(cmake/joined_sources.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Boost REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET rocksdb)
# RocksDB's pkg-config file asks for an older language standard than ours.
set_property(TARGET PkgConfig::rocksdb PROPERTY INTERFACE_COMPILE_OPTIONS "")

include_directories(${PROJECT_SOURCE_DIR})

add_subdirectory(amqp)
add_subdirectory(routing)
add_subdirectory(storage)
add_subdirectory(server)
include(cmake/packaging.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
