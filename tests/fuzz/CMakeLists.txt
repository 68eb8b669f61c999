add_executable(fuzz
  catalog_checks.cpp
  connection.cpp
  definitions.cpp
  frames.cpp
  host.cpp
  json_mutation.cpp
  main.cpp
  memory_store.cpp
  peers.cpp
  records.cpp
  replies.cpp
  session_seeds.cpp
  steps.cpp
  store_seeds.cpp
  tables.cpp)
target_link_libraries(fuzz PRIVATE routing nlohmann_json::nlohmann_json)

# Other builds cannot link it. They know of it for the sake of clang-tidy.
if(NOT LEVERET_SANITIZE STREQUAL "fuzz")
  join_sources(fuzz)
  set_target_properties(fuzz PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

# The whole of server/ and storage/ would take minutes more to compile.
set(fuzzed
  server/access/login.cpp
  server/access/password.cpp
  server/catalog/blueprint.cpp
  server/catalog/catalog.cpp
  server/catalog/lookups.cpp
  server/catalog/records.cpp
  server/catalog/stored_record.cpp
  server/catalog/topology_json.cpp
  server/cluster/protocol/messages.cpp
  server/connection/command_parser.cpp
  server/connection/handshake.cpp
  server/connection/outbox.cpp
  server/connection/protocol.cpp
  server/connection/write_buffer.cpp
  server/identity.cpp
  server/json.cpp
  server/log.cpp
  server/net/proxy_header.cpp
  server/text.cpp
  storage/keys.cpp
  storage/stream_reader.cpp
  storage/records.cpp
  storage/stream_records.cpp)
list(TRANSFORM fuzzed PREPEND ${PROJECT_SOURCE_DIR}/)
target_sources(fuzz PRIVATE ${fuzzed})
join_sources(fuzz)
target_compile_definitions(fuzz PRIVATE LEVERET_VERSION="${PROJECT_VERSION}")
target_link_libraries(fuzz PRIVATE OpenSSL::Crypto spdlog::spdlog)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
