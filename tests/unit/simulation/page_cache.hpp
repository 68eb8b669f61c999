#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tests/unit/random.hpp"

namespace tests::simulation {

// A file as programs read it, and as the disk holds it.
class CachedFile {
 public:
  const std::string& content() const { return cached_; }

  void write(std::size_t offset, std::string_view bytes);
  void sync();
  // As in Linux, the pages count as written though some are not. Reads still see them, and no
  // later sync saves them.
  void fail_to_sync(Random& random);
  // Keeps what was synced and any part of the rest. True if that changes its content.
  bool lose_power(Random& random);

 private:
  void store(std::size_t from, std::size_t size);

  std::string cached_;
  std::string durable_;
  std::set<std::size_t> dirty_pages_;
};
using FileRef = std::shared_ptr<CachedFile>;

// A directory as programs list it, and as the disk holds it.
class CachedDirectory {
 public:
  using Entries = std::map<std::string, FileRef>;

  const Entries& entries() const { return cached_; }

  FileRef create(const std::string& name);
  void rename(const std::string& from, const std::string& to);
  void remove(const std::string& name);
  // Some file systems save a new file's name when the file is synced.
  void note_sync_of(const FileRef& file);
  void sync();
  // Keeps what was synced, and of the later changes either the first few or any.
  void lose_power(Random& random);

 private:
  // Made whole or not at all. Either name may be empty.
  struct Change {
    std::string removed;
    std::string added;
    FileRef file;
    bool is_synced_with_file = false;

    void apply_to(Entries& entries) const;
  };

  void make(Change change);

  Entries cached_;
  Entries durable_;
  std::vector<Change> unsynced_;
};

}  // namespace tests::simulation
