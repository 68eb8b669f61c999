# These are clients of the broker under test, and their library has no sanitizer.
add_compile_options(-fno-sanitize=all)
add_link_options(-fno-sanitize=all)

add_subdirectory(amqp_cpp)

if(TARGET amqp_cpp_client)
  add_executable(amqp_cpp_fields ../tests/examples/amqp_cpp_fields.cpp)
  target_link_libraries(amqp_cpp_fields PRIVATE amqp_cpp_client)
endif()
