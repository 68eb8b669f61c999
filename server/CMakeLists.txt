add_subdirectory(bench)
add_subdirectory(ctl)

find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
file(GLOB_RECURSE console CONFIGURE_DEPENDS console/*)
add_custom_command(OUTPUT console_files.cpp
  COMMAND ${CMAKE_COMMAND} -DCONSOLE=${CMAKE_CURRENT_SOURCE_DIR}/console -DCHART_JS=${CHART_JS}
          -DOUTPUT=console_files.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed_console.cmake
  DEPENDS ${console} ${CHART_JS} ${PROJECT_SOURCE_DIR}/cmake/embed_console.cmake)

add_library(server STATIC
  access/gate.cpp
  access/login.cpp
  access/password.cpp
  access/throttle.cpp
  catalog/administration.cpp
  catalog/blueprint.cpp
  catalog/bootstrap.cpp
  catalog/catalog.cpp
  catalog/lookups.cpp
  catalog/record_survey.cpp
  catalog/records.cpp
  catalog/stored_record.cpp
  catalog/topology_json.cpp
  cli/check.cpp
  cli/cluster_values.cpp
  cli/detach.cpp
  cli/files.cpp
  cli/reset_password.cpp
  cli/serve_settings.cpp
  cli/setting_sources.cpp
  cli/url.cpp
  cli/values.cpp
  cluster/coordinator.cpp
  cluster/etcd.cpp
  cluster/follower.cpp
  cluster/handshake.cpp
  cluster/leader.cpp
  cluster/link.cpp
  cluster/membership.cpp
  cluster/pipe.cpp
  cluster/protocol/election.cpp
  cluster/protocol/messages.cpp
  cluster/protocol/quorum.cpp
  cluster/protocol/receiver.cpp
  cluster/protocol/shipper.cpp
  cluster/reception.cpp
  cluster/refusals.cpp
  cluster/registry.cpp
  connection/command_parser.cpp
  connection/connection.cpp
  connection/handshake.cpp
  connection/outbox.cpp
  connection/protocol.cpp
  connection/write_buffer.cpp
  console_files.cpp
  http/message.cpp
  http/multipart.cpp
  http/server.cpp
  http/session.cpp
  http/wire.cpp
  identity.cpp
  json.cpp
  log.cpp
  management/api.cpp
  management/authentication.cpp
  management/call.cpp
  management/cluster_views.cpp
  management/exposition.cpp
  management/listing.cpp
  management/local_client.cpp
  management/message_json.cpp
  management/metric_columns.cpp
  management/metrics.cpp
  management/node_metrics.cpp
  management/paths.cpp
  management/reports.cpp
  management/routes/backups.cpp
  management/routes/bindings.cpp
  management/routes/browsing.cpp
  management/routes/clients.cpp
  management/routes/console.cpp
  management/routes/cursors.cpp
  management/routes/definitions.cpp
  management/routes/exchanges.cpp
  management/routes/health.cpp
  management/routes/limits.cpp
  management/routes/messages.cpp
  management/routes/node.cpp
  management/routes/parameters.cpp
  management/routes/permissions.cpp
  management/routes/policies.cpp
  management/routes/queues.cpp
  management/routes/session.cpp
  management/routes/users.cpp
  management/routes/vhosts.cpp
  management/stream_start.cpp
  management/tokens.cpp
  management/views.cpp
  management/walk_json.cpp
  net/greeter.cpp
  net/listener.cpp
  net/listening_socket.cpp
  net/network.cpp
  net/proxy_header.cpp
  net/stream.cpp
  net/tls.cpp
  node.cpp
  ports.cpp
  runtime/budgets.cpp
  runtime/event_loop.cpp
  runtime/host_runner.cpp
  runtime/hosts.cpp
  runtime/machine.cpp
  runtime/monitor.cpp
  serve.cpp
  service_manager.cpp
  text.cpp)
set(hot_path connection/command_parser.cpp connection/outbox.cpp connection/protocol.cpp
  connection/write_buffer.cpp)
join_sources(server APART ${hot_path} cluster/etcd.cpp console_files.cpp identity.cpp)
set_source_files_properties(${hot_path} PROPERTIES COMPILE_OPTIONS "${HOT_PATH_OPTIONS}")
set_source_files_properties(identity.cpp PROPERTIES
  COMPILE_DEFINITIONS LEVERET_VERSION="${PROJECT_VERSION}")
target_include_directories(server SYSTEM PRIVATE ${ASIO_INCLUDE_DIR})
# Otherwise Asio 1.22 picks its allocator by the order of includes, and files disagree.
target_compile_definitions(server PRIVATE ASIO_DISABLE_STD_ALIGNED_ALLOC)
target_link_libraries(server
  PUBLIC storage
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::httplib spdlog::spdlog)

add_executable(leveret main.cpp)
set_target_properties(leveret PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(leveret PRIVATE server bench ctl)
# A sanitizer brings its own allocator.
if(LEVERET_SANITIZE STREQUAL "")
  target_link_libraries(leveret PRIVATE PkgConfig::jemalloc)
endif()
