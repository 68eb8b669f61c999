#pragma once

#include <filesystem>

namespace storage {

inline constexpr unsigned format_version = 1;

// Claims a data directory for this process: makes it if need be, locks it, and checks its format.
// Throws StorageError, and changes nothing, if it is in use or holds anything else.
class DataDirectory {
 public:
  // While this is there, the old store and the new may each be half in place.
  static constexpr const char* unfinished_repair = "repaired";

  // 0 if its FORMAT file cannot be read.
  static unsigned format_of(const std::filesystem::path& root);

  explicit DataDirectory(std::filesystem::path root);

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path durable() const { return root_ / "store"; }
  std::filesystem::path spill() const { return root_ / "spill"; }
  std::filesystem::path ballast() const { return root_ / "ballast"; }
  std::filesystem::path witness() const { return root_ / "SYNCED"; }
  // These three are a cluster member's: who it is, and checkpoints that it sends or receives.
  std::filesystem::path identity() const { return root_ / "MEMBER"; }
  std::filesystem::path checkpoints() const { return root_ / "checkpoints"; }
  std::filesystem::path received() const { return root_ / "received"; }
  // Where a repair keeps what it has replaced.
  std::filesystem::path damaged() const { return root_ / "damaged"; }

 private:
  class File {
   public:
    File(const std::filesystem::path& path, int flags);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    int descriptor() const { return descriptor_; }
    void sync() const;

   private:
    std::filesystem::path path_;
    int descriptor_;
  };

  void lock() const;
  void check_format() const;
  void require_empty() const;
  void create_format() const;

  std::filesystem::path root_;
  File handle_;
};

}  // namespace storage
