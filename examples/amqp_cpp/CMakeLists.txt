cmake_minimum_required(VERSION 3.25)
project(AmqpCppExample LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)

# Not find_package: AMQP-CPP's Makefile installs no CMake package.
find_path(AMQPCPP_INCLUDE_DIR amqpcpp.h)
find_library(AMQPCPP_LIBRARY amqpcpp)
if(AMQPCPP_INCLUDE_DIR AND AMQPCPP_LIBRARY)
  # The TCP module is optional, and its headers are installed even without it.
  file(STRINGS ${AMQPCPP_LIBRARY} tcp_module REGEX "AMQP13TcpConnection" LIMIT_COUNT 1)
endif()
if(NOT tcp_module)
  set(missing "AMQP-CPP with its TCP module (AMQP-CPP_LINUX_TCP) was not found")
  if(PROJECT_IS_TOP_LEVEL)
    message(FATAL_ERROR "${missing}")
  endif()
  message(STATUS "${missing}: skipping examples/amqp_cpp")
  return()
endif()

add_library(amqp_cpp_client STATIC client.cpp)
target_include_directories(amqp_cpp_client SYSTEM PUBLIC ${AMQPCPP_INCLUDE_DIR})
target_link_libraries(amqp_cpp_client
  PUBLIC ${AMQPCPP_LIBRARY} OpenSSL::SSL Threads::Threads ${CMAKE_DL_LIBS})

foreach(program publisher worker)
  add_executable(amqp_cpp_${program} ${program}.cpp)
  target_link_libraries(amqp_cpp_${program} PRIVATE amqp_cpp_client)
  set_target_properties(amqp_cpp_${program} PROPERTIES OUTPUT_NAME ${program})
endforeach()
