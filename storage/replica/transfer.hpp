#pragma once

#include "storage/replica/replica.hpp"

// A whole store on its way from a leader to a follower. Every failure throws StorageError.
namespace storage {

// The store as it is now, in hard links that last as long as this does.
class OutgoingCheckpoint {
 public:
  explicit OutgoingCheckpoint(Replica& replica);
  OutgoingCheckpoint(const OutgoingCheckpoint&) = delete;
  OutgoingCheckpoint& operator=(const OutgoingCheckpoint&) = delete;
  ~OutgoingCheckpoint();

  std::uint64_t bytes() const { return bytes_; }
  // Gives the next piece, and returns the name of its file; nothing at the end.
  std::optional<std::string> read(std::string& piece, std::size_t most_bytes);

 private:
  std::filesystem::path folder_;
  std::vector<std::string> names_;  // Still to be sent, the last first.
  std::uint64_t offset_ = 0;
  std::uint64_t bytes_ = 0;
};

class IncomingCheckpoint {
 public:
  explicit IncomingCheckpoint(Replica& replica);
  IncomingCheckpoint(const IncomingCheckpoint&) = delete;
  IncomingCheckpoint& operator=(const IncomingCheckpoint&) = delete;
  ~IncomingCheckpoint();

  // Each file's pieces come together and in order. False if the name is no plain file name.
  bool write(std::string_view name, std::string_view piece);
  // The replica keeps what it had until all of this is on disk.
  void install();

 private:
  Replica& replica_;
  std::filesystem::path folder_;
  std::optional<PlainFile> file_;
  std::uint64_t offset_ = 0;
};

}  // namespace storage
