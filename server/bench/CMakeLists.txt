add_library(bench STATIC
  command.cpp
  connection.cpp
  consumer.cpp
  event_loop.cpp
  histogram.cpp
  ledger.cpp
  message_ring.cpp
  options.cpp
  publisher.cpp
  report.cpp
  socket.cpp
  topology.cpp
  traffic.cpp
  url.cpp
  workload.cpp)
join_sources(bench)
target_link_libraries(bench PRIVATE amqp server CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
