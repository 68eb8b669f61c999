#pragma once

#include "storage/check/survey.hpp"
#include "storage/rocks/suspect_file.hpp"

namespace storage::check {

// A data directory under its lock, taken as it is: unlike DataDirectory, this makes nothing.
//
// A repair builds a whole new store in `repairing/`, and renames that to `repaired/`. Up to then
// the directory is as it was. From then on only renames are left, and can be taken up again.
class Directory {
 public:
  // Throws StorageError if it is in use, is not Leveret's, or has a newer format.
  explicit Directory(const std::filesystem::path& root);

  const std::filesystem::path& path() const { return handle_.path(); }
  bool has_sound_format_file() const;
  bool has_unfinished_repair() const;

  // Builds a store of what `fill` keeps, and returns the data directory that holds it.
  std::filesystem::path build_new_store(const std::function<void(const Keep&)>& fill) const;
  // Decides for the new store. `report` will be kept with the old one.
  void commit_repair(std::string_view report) const;
  // Gives back the space of a new store that was not decided for.
  void abandon_repair() const;
  // Puts the new store in the place of the old, and returns where that one now is.
  std::filesystem::path finish_repair() const;

 private:
  SuspectFile handle_;
};

}  // namespace storage::check
