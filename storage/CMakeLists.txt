add_library(storage STATIC
  backlog_reader.cpp
  batch_builder.cpp
  data_directory.cpp
  database.cpp
  engine.cpp
  keys.cpp
  log_padding.cpp
  opening.cpp
  records.cpp
  store.cpp
  sweeper.cpp
  witness.cpp
)
target_link_libraries(storage PUBLIC routing Threads::Threads PRIVATE PkgConfig::rocksdb)
