add_library(ctl STATIC
  arguments.cpp
  call.cpp
  command.cpp
  command_line.cpp
  commands/access.cpp
  commands/backup.cpp
  commands/browsing.cpp
  commands/connections.cpp
  commands/cursors.cpp
  commands/definitions.cpp
  commands/health.cpp
  commands/messages.cpp
  commands/policies.cpp
  commands/status.cpp
  commands/topology.cpp
  endpoint.cpp
  files.cpp
  http_client.cpp
  terminal.cpp
  views.cpp)
join_sources(ctl)
target_link_libraries(ctl
  PRIVATE server CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::httplib)
