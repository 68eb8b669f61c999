find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  message(NOTICE "Catch2 is not installed, so the unit tests are not built")
  return()
endif()

add_executable(unit_tests
  backup_test.cpp
  ballast_test.cpp
  check_test.cpp
  client_model.cpp
  codec_test.cpp
  disk.cpp
  fuzz_findings_test.cpp
  guards_test.cpp
  machine_test.cpp
  queue_test.cpp
  reporting_test.cpp
  rig.cpp
  routing_test.cpp
  silence_test.cpp
  simulation/clients.cpp
  simulation/cluster/cluster_test.cpp
  simulation/cluster/site.cpp
  simulation/cluster/world.cpp
  simulation/faulty_file_system.cpp
  simulation/history.cpp
  simulation/jobs/crew.cpp
  simulation/jobs/jobs_test.cpp
  simulation/jobs/key_checks.cpp
  simulation/jobs/ledger.cpp
  simulation/jobs/ledger_audit.cpp
  simulation/jobs/overseer.cpp
  simulation/jobs/plan.cpp
  simulation/jobs/workday.cpp
  simulation/letter.cpp
  simulation/machine.cpp
  simulation/model_channels.cpp
  simulation/model_checks.cpp
  simulation/model_declarations.cpp
  simulation/model_queues.cpp
  simulation/model_waiting.cpp
  simulation/page_cache.cpp
  simulation/scenario.cpp
  simulation/simulation.cpp
  simulation/simulation_test.cpp
  simulation/streams/audience.cpp
  simulation/streams/chronicle.cpp
  simulation/streams/season.cpp
  simulation/streams/streams_test.cpp
  simulation/testbed.cpp
  simulation/topology_model.cpp
  storage_test.cpp
  stream_test.cpp)
join_sources(unit_tests)
target_link_libraries(unit_tests PRIVATE server PkgConfig::rocksdb)

if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_link_libraries(unit_tests PRIVATE Catch2::Catch2WithMain)
else()
  # Catch2 2 is one header, which one file must compile. That is slow with optimisation.
  set(main ${CMAKE_CURRENT_BINARY_DIR}/catch_main.cpp)
  file(CONFIGURE OUTPUT ${main} CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  set_source_files_properties(${main} PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")
  target_sources(unit_tests PRIVATE ${main})
  target_link_libraries(unit_tests PRIVATE Catch2::Catch2)
endif()

add_test(NAME unit_tests COMMAND unit_tests)
