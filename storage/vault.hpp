#pragma once

#include <memory>

#include "storage/ballast.hpp"
#include "storage/data_directory.hpp"
#include "storage/types.hpp"

namespace storage {

class Database;
class Witness;

// A data directory under its lock, and its durable database.
class Vault {
 public:
  explicit Vault(Settings given);
  Vault(const Vault&) = delete;
  Vault& operator=(const Vault&) = delete;
  ~Vault();

  void open();
  void close();
  bool is_open() const { return database_ != nullptr; }
  // Each requires: it is open.
  Database& database() const { return *database_; }
  Witness& witness() const { return *witness_; }

  const Settings settings;
  const DataDirectory directory;
  Ballast ballast;

 private:
  std::unique_ptr<Witness> witness_;
  std::unique_ptr<Database> database_;
};

}  // namespace storage
