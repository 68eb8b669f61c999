add_library(storage STATIC
  backlog_reader.cpp
  backup.cpp
  ballast.cpp
  batch_builder.cpp
  check/blob_file.cpp
  check/directory.cpp
  check/file.cpp
  check/file_list.cpp
  check/key_survey.cpp
  check/lane_survey.cpp
  check/log_file.cpp
  check/salvage.cpp
  check/stream_survey.cpp
  check/survey.cpp
  check/table_file.cpp
  data_directory.cpp
  database.cpp
  engine.cpp
  keys.cpp
  log_padding.cpp
  log_reader.cpp
  opening.cpp
  records.cpp
  store.cpp
  stream_records.cpp
  sweeper.cpp
  torn_manifest.cpp
  witness.cpp
)
join_sources(storage)
target_link_libraries(storage
  PUBLIC routing Threads::Threads
  PRIVATE PkgConfig::rocksdb PkgConfig::xxhash)
