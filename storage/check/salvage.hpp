#pragma once

#include <list>
#include <map>

#include "storage/check/file_list.hpp"
#include "storage/rocks/blob_file.hpp"
#include "storage/rocks/table_file.hpp"

namespace storage::check {

// The keys and values of a store, as far as its files can be read. For a sound store they are
// what the broker would find. It writes nothing, and holds the write-ahead logs in memory.
class Salvage {
 public:
  // Reads every file, and reports those that are damaged.
  Salvage(const std::filesystem::path& data_directory, Report& report);

  // The first key from `from` on and below `to`.
  std::optional<std::string> first_key(std::string from, std::string_view to);
  void for_each_key(std::string_view prefix, const std::function<void(const std::string&)>& visit);
  bool contains(std::string_view key);
  // Throws DamageError if the key is missing or its value cannot be read.
  std::string value_of(std::string_view key);
  // Empty if the key is missing or its value is no number.
  std::optional<std::uint64_t> number_at(std::string_view key);

 private:
  struct Replay;

  std::filesystem::path path_of(std::uint64_t number, std::string_view extension) const;
  void read_tables(const FileList& files, Report& report);
  void read_blobs(const FileList& files, Report& report);
  void read_logs(const FileList& files, std::uint64_t synced_commit, Report& report);
  Replay replay(const FileList& files, bool stops_at_flaw);
  void erase_range(KeyRange range);
  bool is_erased(const KeyVersion& entry) const;
  const KeyVersion* newest_from(std::string_view key);
  std::uint64_t last_commit();

  std::filesystem::path store_;
  std::list<TableFile> tables_;
  std::map<std::string, KeyVersion, std::less<>> logged_;
  // Values in blob files whose keys a damaged table may have held.
  std::map<std::string, BlobPlace, std::less<>> strays_;
  std::map<std::string, std::string, std::less<>> erased_ranges_;  // None overlaps another.
  std::optional<SuspectFile> open_blobs_;
};

}  // namespace storage::check
