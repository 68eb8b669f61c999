add_library(amqp STATIC
  content.cpp
  error.cpp
  field_table.cpp
  message.cpp
  method_codec.cpp
  properties.cpp
  wire.cpp)
join_sources(amqp)
target_link_libraries(amqp PUBLIC fmt::fmt Boost::headers)
target_compile_options(amqp PRIVATE ${HOT_PATH_OPTIONS})
